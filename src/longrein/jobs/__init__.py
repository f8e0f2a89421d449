"""Work that is built on agents: evaluations and the digest."""
