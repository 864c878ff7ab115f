"""What Redis holds: inboxes, outboxes, leases, jobs and open sessions."""
