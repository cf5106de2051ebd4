"""Find out whether your AI agents are failing in production, why, and whether a change is safe."""
