from kfp.dsl import HTML, Artifact, Dataset, Input, Metrics, Model, Output

from components import component


@component
def register(
    plan: str,
    catalog: Input[Dataset],
    split: Input[Dataset],
    codec: Input[Model],
    stage1: Input[Model],
    stage2: Input[Model],
    model: Input[Model],
    metrics: Input[Metrics],
    details: Input[Artifact],
    report: Input[HTML],
    registration: Output[Artifact],
) -> None:
    """Complete the MLflow run, and register the model as the challenger."""
    from emb3dm.cluster import steps

    steps.run(
        plan,
        catalog=catalog,
        split=split,
        codec=codec,
        stage1=stage1,
        stage2=stage2,
        model=model,
        metrics=metrics,
        details=details,
        report=report,
        registration=registration,
    )
