# Only the agent named deployer may touch the production cluster.
