"""Pre-deploy scenarios: the runner, its batches, the publish gate, promotion and Coach."""
