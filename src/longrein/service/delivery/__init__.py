"""Takes answers and their files to chats, mailboxes and webhooks."""
