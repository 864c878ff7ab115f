"""The web pages for moderators and members. They call the same services as the commands."""
