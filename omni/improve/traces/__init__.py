"""Reading a recorded conversation: one module for each verb of `omni trace`, and what they share."""
