from components import component


@component
def fan_out(plan: str, shards: int) -> list[str]:
    """A plan for each shard. In kfp.local, a loop's item is the only computed value that reaches its body."""
    from emb3dm.cluster import steps

    return steps.fan_out(plan, shards)
