"""One thin Kubeflow component per stage.

Kubeflow ships a component's source alone, so each imports what it needs inside its body. A `plan`
is the JSON that `prepare` makes for that step: its section of `params.yaml`, and its code's hash.
"""

from importlib.metadata import version

from kfp import dsl

IMAGE = f"emb3dm:{version('emb3dm')}"

component = dsl.component(base_image=IMAGE, install_kfp_package=False)
