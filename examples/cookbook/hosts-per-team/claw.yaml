# Each team reaches its own internal hosts, listed in policies/data.yaml.
