"""SQL over the workspace's data files and a PostgreSQL server. The model chooses queries; fixed rules decide."""
