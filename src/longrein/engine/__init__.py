"""A spec becomes an agent, and an agent makes runs; children and workflows."""
