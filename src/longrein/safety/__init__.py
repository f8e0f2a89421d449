"""What must not leave: paths outside the workspace, secret files and keys."""
