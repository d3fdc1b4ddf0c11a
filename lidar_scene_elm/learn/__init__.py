"""The ELM, and what is built on it. Needs numpy only."""
