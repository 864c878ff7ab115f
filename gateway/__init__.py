"""The process: CLI, config, queues, access, chat commands, scheduler and health."""
