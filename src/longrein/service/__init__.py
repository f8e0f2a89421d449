"""Work that outlives a request: queued runs, the fleet, schedules, the digest and users. It knows no HTTP."""
