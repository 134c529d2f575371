# Build from the repository's root. The targets are `pipeline` (the default), `serve` and `mlflow`.
ARG BASE=python:3.14.8-slim

FROM ${BASE} AS base
RUN useradd --uid 1000 --user-group --create-home emb3dm && python3.14 -m venv /opt/venv
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin \
    HOME=/home/emb3dm \
    PIP_NO_CACHE_DIR=1 \
    PYTHONUNBUFFERED=1 \
    DVC_NO_ANALYTICS=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI=""
WORKDIR /opt/emb3dm
COPY constraints.txt .
RUN pip install pip==26.3.1

FROM base AS mlflow
RUN pip install --constraint constraints.txt mlflow boto3 psycopg2-binary \
 && install --directory --owner emb3dm /mlflow
USER 1000:1000
WORKDIR /mlflow
ENV MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
EXPOSE 5000
CMD ["mlflow", "server", "--host", "0.0.0.0", "--port", "5000", "--workers", "2"]

# PyTorch's default wheels carry CUDA. TORCH_INDEX names the index of another build, such as the CPU's.
FROM base AS torch
# Where some clusters mount the GPU's driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib:/usr/local/nvidia/lib64
ARG TORCH_INDEX=""
RUN pip install --constraint constraints.txt ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch

# A registered model brings its own code, so this image holds only that code's requirements.
FROM torch AS serve
RUN pip install --constraint constraints.txt \
    boto3 diffusers imagecodecs mlflow-skinny numpy pandas pillow pillow-heif pydantic safetensors
USER 1000:1000
WORKDIR /home/emb3dm
EXPOSE 8080
ENTRYPOINT ["mlflow", "models", "serve", "--env-manager", "local", "--host", "0.0.0.0", "--port", "8080"]
CMD ["--model-uri", "models:/emb3dm@champion"]

FROM torch AS pipeline
ARG TORCH_INDEX=""
RUN apt-get update && apt-get install --yes --no-install-recommends git && rm -rf /var/lib/apt/lists/*
# The dependencies go in around an empty package, so that a change of source reuses their layer.
# pyiqa brings two builds of OpenCV; the headless one goes in last, as the other needs a display.
COPY pyproject.toml .
RUN mkdir -p src/emb3dm && touch README.md src/emb3dm/__init__.py \
 && pip install --constraint constraints.txt ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torchvision \
 && pip install --constraint constraints.txt --editable '.[pipeline,kubeflow,deepspeed]' \
 && pip install --constraint constraints.txt --force-reinstall --no-deps opencv-python-headless
COPY src src
RUN python -m compileall -q src
USER 1000:1000
WORKDIR /home/emb3dm
CMD ["emb3dm", "--help"]
