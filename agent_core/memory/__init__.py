"""What the bot remembers, behind one view for each audience, and the jobs that summarise it."""
