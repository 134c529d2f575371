from kfp.dsl import HTML, Artifact, Dataset, Input, Metrics, Model, Output

from components import component


@component
def evaluate(
    plan: str,
    split: Input[Dataset],
    data: Input[Dataset],
    codec: Input[Model],
    stage1: Input[Model],
    stage2: Input[Model],
    model: Output[Model],
    metrics: Output[Metrics],
    details: Output[Artifact],
    report: Output[HTML],
) -> None:
    """Choose between the stages on validation, and score everything on the test split."""
    from emb3dm.cluster import steps

    steps.run(
        plan,
        split=split,
        data=data,
        codec=codec,
        stage1=stage1,
        stage2=stage2,
        model=model,
        metrics=metrics,
        details=details,
        report=report,
    )
    steps.show_metrics(metrics)
