"""The ways to reach a session. Each shows events and sends commands, and holds no agent logic."""
