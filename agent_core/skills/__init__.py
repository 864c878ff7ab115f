"""Skills in the agentskills.io format: those that everybody shares, and each place's own.

`document` is the format of SKILL.md, and `folders` is a skill on the disk. `library` finds an
audience's skills, and a turn reads and changes them through `view`. Each change is recorded in
`history`, by which `removal` takes it back. `offers` passes a skill from one place to everybody.
"""
