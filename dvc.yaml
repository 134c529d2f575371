# Written by `emb3dm sync`, which replaces this file.
stages:
  ingest:
    cmd: emb3dm stage ingest
    params:
    - ingest
    deps:
    - data
    - src/emb3dm/config/schema.py
    - src/emb3dm/data/avif.py
    - src/emb3dm/data/avif_crop.py
    - src/emb3dm/data/catalog.py
    - src/emb3dm/data/colour_tags.py
    - src/emb3dm/data/deep.py
    - src/emb3dm/data/duplicates.py
    - src/emb3dm/data/exif.py
    - src/emb3dm/data/expectations.py
    - src/emb3dm/data/images.py
    - src/emb3dm/data/names.py
    - src/emb3dm/data/pair_table.py
    - src/emb3dm/data/pairing.py
    - src/emb3dm/data/photo.py
    - src/emb3dm/data/pixels.py
    - src/emb3dm/data/samples.py
    - src/emb3dm/data/tables.py
    - src/emb3dm/data/walk.py
    - src/emb3dm/errors.py
    - src/emb3dm/files.py
    - src/emb3dm/processes.py
    - src/emb3dm/progress.py
    - src/emb3dm/stages/ingest.py
    - src/emb3dm/threads.py
    outs:
    - artifacts/catalog.csv
    - reports/data_docs
  split:
    cmd: emb3dm stage split
    params:
    - split
    deps:
    - artifacts/catalog.csv
    - src/emb3dm/config/schema.py
    - src/emb3dm/data/avif.py
    - src/emb3dm/data/avif_crop.py
    - src/emb3dm/data/colour_tags.py
    - src/emb3dm/data/deep.py
    - src/emb3dm/data/duplicates.py
    - src/emb3dm/data/exif.py
    - src/emb3dm/data/images.py
    - src/emb3dm/data/photo.py
    - src/emb3dm/data/samples.py
    - src/emb3dm/data/split_history.py
    - src/emb3dm/data/splits.py
    - src/emb3dm/data/tables.py
    - src/emb3dm/errors.py
    - src/emb3dm/files.py
    - src/emb3dm/stages/split.py
    outs:
    - artifacts/split
    - split-history.csv:
        cache: false
        persist: true
  codec:
    cmd: emb3dm stage codec
    params:
    - codec
    deps:
    - artifacts/split/training.csv
    - src/emb3dm/codecs/base.py
    - src/emb3dm/codecs/catalog.py
    - src/emb3dm/codecs/pool.py
    - src/emb3dm/codecs/pretrained.py
    - src/emb3dm/codecs/tiles.py
    - src/emb3dm/codecs/vqgan.py
    - src/emb3dm/config/presets.py
    - src/emb3dm/config/schema.py
    - src/emb3dm/data/avif.py
    - src/emb3dm/data/avif_crop.py
    - src/emb3dm/data/colour_tags.py
    - src/emb3dm/data/deep.py
    - src/emb3dm/data/exif.py
    - src/emb3dm/data/images.py
    - src/emb3dm/data/photo.py
    - src/emb3dm/data/pixels.py
    - src/emb3dm/data/samples.py
    - src/emb3dm/data/store.py
    - src/emb3dm/data/tables.py
    - src/emb3dm/device.py
    - src/emb3dm/errors.py
    - src/emb3dm/files.py
    - src/emb3dm/grid.py
    - src/emb3dm/nn/blocks.py
    - src/emb3dm/nn/rdc.py
    - src/emb3dm/processes.py
    - src/emb3dm/progress.py
    - src/emb3dm/replay.py
    - src/emb3dm/stages/codec.py
    - src/emb3dm/storage.py
    - src/emb3dm/training/ahead.py
    - src/emb3dm/training/autoencoding.py
    - src/emb3dm/training/checkpoint.py
    - src/emb3dm/training/compiling.py
    - src/emb3dm/training/engine.py
    - src/emb3dm/training/history.py
    - src/emb3dm/training/loop.py
    - src/emb3dm/training/muon.py
    - src/emb3dm/training/objective.py
    - src/emb3dm/training/replaying.py
    - src/emb3dm/training/zero.py
    - src/emb3dm/weights.py
    outs:
    - artifacts/codec
  cache_latents:
    cmd: emb3dm stage cache_latents
    params:
    - cache_latents
    deps:
    - artifacts/split/training.csv
    - artifacts/codec
    - src/emb3dm/codecs/base.py
    - src/emb3dm/codecs/catalog.py
    - src/emb3dm/codecs/pool.py
    - src/emb3dm/codecs/pretrained.py
    - src/emb3dm/codecs/tiles.py
    - src/emb3dm/codecs/vqgan.py
    - src/emb3dm/config/presets.py
    - src/emb3dm/config/schema.py
    - src/emb3dm/data/avif.py
    - src/emb3dm/data/avif_crop.py
    - src/emb3dm/data/cache.py
    - src/emb3dm/data/colour_tags.py
    - src/emb3dm/data/deep.py
    - src/emb3dm/data/exif.py
    - src/emb3dm/data/images.py
    - src/emb3dm/data/photo.py
    - src/emb3dm/data/pixels.py
    - src/emb3dm/data/samples.py
    - src/emb3dm/data/shards.py
    - src/emb3dm/data/store.py
    - src/emb3dm/data/tables.py
    - src/emb3dm/device.py
    - src/emb3dm/errors.py
    - src/emb3dm/files.py
    - src/emb3dm/grid.py
    - src/emb3dm/nn/blocks.py
    - src/emb3dm/nn/rdc.py
    - src/emb3dm/processes.py
    - src/emb3dm/progress.py
    - src/emb3dm/stages/cache_latents.py
    - src/emb3dm/storage.py
    - src/emb3dm/threads.py
    - src/emb3dm/weights.py
    outs:
    - artifacts/latents
  train_stage1:
    cmd: emb3dm stage train_stage1
    params:
    - train_stage1
    - network
    - bridge
    deps:
    - artifacts/latents
    - src/emb3dm/bridge/process.py
    - src/emb3dm/bridge/sampler.py
    - src/emb3dm/codecs/base.py
    - src/emb3dm/codecs/tiles.py
    - src/emb3dm/config/schema.py
    - src/emb3dm/data/cache.py
    - src/emb3dm/data/pixels.py
    - src/emb3dm/data/store.py
    - src/emb3dm/data/tables.py
    - src/emb3dm/device.py
    - src/emb3dm/errors.py
    - src/emb3dm/files.py
    - src/emb3dm/grid.py
    - src/emb3dm/nn/blocks.py
    - src/emb3dm/nn/exposure.py
    - src/emb3dm/nn/predictor.py
    - src/emb3dm/nn/rdc.py
    - src/emb3dm/nn/reader.py
    - src/emb3dm/nn/saved.py
    - src/emb3dm/nn/unet.py
    - src/emb3dm/processes.py
    - src/emb3dm/progress.py
    - src/emb3dm/replay.py
    - src/emb3dm/stages/train_stage1.py
    - src/emb3dm/storage.py
    - src/emb3dm/training/ahead.py
    - src/emb3dm/training/augment.py
    - src/emb3dm/training/bridging.py
    - src/emb3dm/training/checkpoint.py
    - src/emb3dm/training/compiling.py
    - src/emb3dm/training/engine.py
    - src/emb3dm/training/foregrounds.py
    - src/emb3dm/training/history.py
    - src/emb3dm/training/loop.py
    - src/emb3dm/training/muon.py
    - src/emb3dm/training/objective.py
    - src/emb3dm/training/overlays.py
    - src/emb3dm/training/replaying.py
    - src/emb3dm/training/stage1.py
    - src/emb3dm/training/zero.py
    - src/emb3dm/weights.py
    outs:
    - artifacts/stage1
  pseudo_label:
    cmd: emb3dm stage pseudo_label
    params:
    - pseudo_label
    - bridge
    deps:
    - artifacts/latents
    - artifacts/stage1
    - src/emb3dm/bridge/process.py
    - src/emb3dm/bridge/sampler.py
    - src/emb3dm/bridge/windows.py
    - src/emb3dm/codecs/base.py
    - src/emb3dm/codecs/tiles.py
    - src/emb3dm/config/schema.py
    - src/emb3dm/data/cache.py
    - src/emb3dm/data/pixels.py
    - src/emb3dm/data/shards.py
    - src/emb3dm/data/store.py
    - src/emb3dm/device.py
    - src/emb3dm/errors.py
    - src/emb3dm/files.py
    - src/emb3dm/grid.py
    - src/emb3dm/nn/blocks.py
    - src/emb3dm/nn/exposure.py
    - src/emb3dm/nn/predictor.py
    - src/emb3dm/nn/rdc.py
    - src/emb3dm/nn/reader.py
    - src/emb3dm/nn/saved.py
    - src/emb3dm/nn/unet.py
    - src/emb3dm/processes.py
    - src/emb3dm/progress.py
    - src/emb3dm/stages/pseudo_label.py
    - src/emb3dm/storage.py
    - src/emb3dm/training/pseudo.py
    - src/emb3dm/weights.py
    outs:
    - artifacts/pseudo
  train_stage2:
    cmd: emb3dm stage train_stage2
    params:
    - train_stage2
    - network
    - bridge
    deps:
    - artifacts/latents
    - artifacts/pseudo
    - src/emb3dm/bridge/process.py
    - src/emb3dm/bridge/sampler.py
    - src/emb3dm/codecs/base.py
    - src/emb3dm/codecs/tiles.py
    - src/emb3dm/config/schema.py
    - src/emb3dm/data/cache.py
    - src/emb3dm/data/pixels.py
    - src/emb3dm/data/store.py
    - src/emb3dm/data/tables.py
    - src/emb3dm/device.py
    - src/emb3dm/errors.py
    - src/emb3dm/files.py
    - src/emb3dm/grid.py
    - src/emb3dm/nn/blocks.py
    - src/emb3dm/nn/exposure.py
    - src/emb3dm/nn/predictor.py
    - src/emb3dm/nn/rdc.py
    - src/emb3dm/nn/reader.py
    - src/emb3dm/nn/saved.py
    - src/emb3dm/nn/unet.py
    - src/emb3dm/processes.py
    - src/emb3dm/progress.py
    - src/emb3dm/replay.py
    - src/emb3dm/stages/train_stage2.py
    - src/emb3dm/storage.py
    - src/emb3dm/training/ahead.py
    - src/emb3dm/training/augment.py
    - src/emb3dm/training/bridging.py
    - src/emb3dm/training/checkpoint.py
    - src/emb3dm/training/compiling.py
    - src/emb3dm/training/engine.py
    - src/emb3dm/training/fading.py
    - src/emb3dm/training/foregrounds.py
    - src/emb3dm/training/history.py
    - src/emb3dm/training/loop.py
    - src/emb3dm/training/muon.py
    - src/emb3dm/training/objective.py
    - src/emb3dm/training/overlays.py
    - src/emb3dm/training/replaying.py
    - src/emb3dm/training/stage2.py
    - src/emb3dm/training/zero.py
    - src/emb3dm/weights.py
    outs:
    - artifacts/stage2
  evaluate:
    cmd: emb3dm stage evaluate
    params:
    - evaluate
    - restore
    - bridge
    - pseudo_label
    deps:
    - artifacts/split
    - artifacts/codec
    - artifacts/stage1
    - artifacts/stage2
    - src/emb3dm/bridge/process.py
    - src/emb3dm/bridge/sampler.py
    - src/emb3dm/bridge/windows.py
    - src/emb3dm/codecs/base.py
    - src/emb3dm/codecs/catalog.py
    - src/emb3dm/codecs/pool.py
    - src/emb3dm/codecs/pretrained.py
    - src/emb3dm/codecs/tiles.py
    - src/emb3dm/codecs/vqgan.py
    - src/emb3dm/config/presets.py
    - src/emb3dm/config/schema.py
    - src/emb3dm/credentials.py
    - src/emb3dm/data/avif.py
    - src/emb3dm/data/avif_crop.py
    - src/emb3dm/data/colour_tags.py
    - src/emb3dm/data/deep.py
    - src/emb3dm/data/exif.py
    - src/emb3dm/data/images.py
    - src/emb3dm/data/photo.py
    - src/emb3dm/data/pixels.py
    - src/emb3dm/data/samples.py
    - src/emb3dm/data/tables.py
    - src/emb3dm/device.py
    - src/emb3dm/errors.py
    - src/emb3dm/evaluation/choice.py
    - src/emb3dm/evaluation/curves.py
    - src/emb3dm/evaluation/dark_channel.py
    - src/emb3dm/evaluation/intervals.py
    - src/emb3dm/evaluation/metrics.py
    - src/emb3dm/evaluation/pictures.py
    - src/emb3dm/evaluation/report.html
    - src/emb3dm/evaluation/report.py
    - src/emb3dm/evaluation/scoring.py
    - src/emb3dm/files.py
    - src/emb3dm/grid.py
    - src/emb3dm/local_store.py
    - src/emb3dm/locate.py
    - src/emb3dm/nn/blocks.py
    - src/emb3dm/nn/exposure.py
    - src/emb3dm/nn/predictor.py
    - src/emb3dm/nn/rdc.py
    - src/emb3dm/nn/reader.py
    - src/emb3dm/nn/saved.py
    - src/emb3dm/nn/unet.py
    - src/emb3dm/processes.py
    - src/emb3dm/progress.py
    - src/emb3dm/replay.py
    - src/emb3dm/restore/dehazer.py
    - src/emb3dm/restore/detail.py
    - src/emb3dm/restore/kinds.py
    - src/emb3dm/restore/model.py
    - src/emb3dm/stages/evaluate.py
    - src/emb3dm/storage.py
    - src/emb3dm/training/history.py
    - src/emb3dm/weights.py
    outs:
    - artifacts/model
    - reports/evaluation
    - reports/index.html
    metrics:
    - reports/metrics.json:
        cache: false
  register:
    cmd: emb3dm stage register
    params:
    - mlflow
    deps:
    - artifacts/catalog.csv
    - artifacts/split/training.csv
    - artifacts/codec
    - artifacts/stage1
    - artifacts/stage2
    - artifacts/model
    - reports/metrics.json
    - reports/evaluation
    - reports/index.html
    - src/emb3dm/bridge/process.py
    - src/emb3dm/bridge/sampler.py
    - src/emb3dm/bridge/windows.py
    - src/emb3dm/codecs/base.py
    - src/emb3dm/codecs/catalog.py
    - src/emb3dm/codecs/pool.py
    - src/emb3dm/codecs/pretrained.py
    - src/emb3dm/codecs/tiles.py
    - src/emb3dm/codecs/vqgan.py
    - src/emb3dm/config/presets.py
    - src/emb3dm/config/schema.py
    - src/emb3dm/credentials.py
    - src/emb3dm/data/avif.py
    - src/emb3dm/data/avif_crop.py
    - src/emb3dm/data/colour_tags.py
    - src/emb3dm/data/deep.py
    - src/emb3dm/data/duplicates.py
    - src/emb3dm/data/exif.py
    - src/emb3dm/data/images.py
    - src/emb3dm/data/photo.py
    - src/emb3dm/data/pixels.py
    - src/emb3dm/data/samples.py
    - src/emb3dm/data/tables.py
    - src/emb3dm/data/trained_on.py
    - src/emb3dm/device.py
    - src/emb3dm/errors.py
    - src/emb3dm/evaluation/scores.py
    - src/emb3dm/files.py
    - src/emb3dm/grid.py
    - src/emb3dm/local_store.py
    - src/emb3dm/locate.py
    - src/emb3dm/nn/blocks.py
    - src/emb3dm/nn/exposure.py
    - src/emb3dm/nn/predictor.py
    - src/emb3dm/nn/rdc.py
    - src/emb3dm/nn/reader.py
    - src/emb3dm/nn/saved.py
    - src/emb3dm/nn/unet.py
    - src/emb3dm/registry/packaging.py
    - src/emb3dm/registry/pyfunc.py
    - src/emb3dm/registry/tracking.py
    - src/emb3dm/replay.py
    - src/emb3dm/restore/dehazer.py
    - src/emb3dm/restore/detail.py
    - src/emb3dm/restore/kinds.py
    - src/emb3dm/restore/model.py
    - src/emb3dm/stages/register.py
    - src/emb3dm/storage.py
    - src/emb3dm/threads.py
    - src/emb3dm/training/history.py
    - src/emb3dm/weights.py
    outs:
    - reports/registration.json:
        cache: false
plots:
- loss:
    x: step
    y:
      artifacts/stage1/history.csv: loss
      artifacts/stage2/history.csv: loss
- validation_db:
    x: step
    y:
      artifacts/stage1/history.csv: validation_db
      artifacts/stage2/history.csv: validation_db
