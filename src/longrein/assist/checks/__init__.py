"""What code verifies before an answer is given or a call is made."""
