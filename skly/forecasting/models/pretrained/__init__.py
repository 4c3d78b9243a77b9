"""The member that learned from simulated series, and goes on learning from real ones."""
