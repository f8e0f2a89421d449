"""Small parts that tools, models and front ends share: text decoding, HTTP, JSON and the event-loop thread."""
