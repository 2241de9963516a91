"""Background work. The database is the truth about a job; the broker only wakes a worker."""
