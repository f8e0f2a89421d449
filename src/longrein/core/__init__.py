"""Messages, events, the two folds and the loop. Imports nothing else from Longrein."""
