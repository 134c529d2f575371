ingest:
  min_pairs: 10               # Fewer hazy/clear pairs than this is an error.

split:
  protocol: "scene"           # scene keeps a scene and its duplicates on one side; paper splits by image.
  seed: 0                     # Chooses the split.
  paired_fraction: null       # Share of training pairs that stay pairs. null: 1 under scene, 0.5 under paper.
  unpaired_side: "both"       # Which images of the other pairs are kept, as unpaired photos.

codec:
  kind: "vqgan"               # pool has no weights; vqgan is trained here; pretrained is a diffusers autoencoder.
  working_size: 160           # Images are resized to about this many pixels squared for encoding. null: as they are.
  factor: 4                   # pool, vqgan: pixels per latent, along each side.
  extremes: false             # pool, vqgan: keep each cell's darkest and brightest values beside its mean and spread.
  channels: 4                 # vqgan: latent channels.
  width: 32                   # vqgan: hidden channels.
  codebook_size: 1024         # vqgan: number of codes in each group.
  groups: 1                   # vqgan: groups of channels that are quantised apart.
  source: null                # pretrained: hub name or folder of a VQModel or an AutoencoderKL.
  subfolder: null             # pretrained: folder inside the source.
  training:
    steps: 600                # Optimiser steps. 0 leaves a pretrained codec as it is.
    max_epochs: 1000          # Fewer steps on small data: at most this many crops per image. null: no limit.
    batch_size: 8             # As in the stages.
    crop: 16                  # Side of a training crop, in latents.
    optimizer: "adamw"        # As in the stages.
    learning_rate: null       # Peak learning rate. null: 0.002 for vqgan, and 1e-5 for pretrained, which a higher one would damage.
    schedule: "decay"         # decay warms up, holds and falls to zero.
    weight_decay: 0.01        # 0 makes AdamW plain Adam.
    clip_norm: 1.0            # Largest norm of AdamW's gradients. null: no clipping.
    ema_decay: 0.99           # Decay of the averaged weights, which are the ones validated and kept.
    validate_every: 100       # Steps between validations. Each also writes a checkpoint.
    seed: 0                   # Seeds the weights and every batch.
    precision: "auto"         # auto is bf16 where the GPU or CPU has it, and fp32 elsewhere.
    compile_from: 2000        # A training of this many steps or more is compiled, which takes about a minute. null: never.
    accumulate: 1             # Parts in which each process takes its share of a batch, to save memory.
    zero_stage: 2             # With several processes, DeepSpeed shards AdamW's state (1), or gradients too (2).
    max_images: 2000          # At most this many training images are used.
    codebook_weight: 1.0      # Weight of the codebook loss.
    adversarial_weight: 0.002  # Weight of the patch discriminator's loss, in the second half of training.

cache_latents:
  variants: 4                 # Versions of each training image: itself, then flipped and shifted ones.
  max_zoom: 1.0               # Variants are also rescaled by up to this factor, either way.
  seed: 0                     # Seeds the variants.

bridge:
  timesteps: 1000             # T, the number of steps between the two ends.
  variance_factor: 1.0        # s: the variance at m = t/T is 2s m(1 - m).

network:
  width: 16                   # Channels of the first level.
  multipliers: [1, 2, 3, 4]   # Channels of each level, in widths. Each level halves the resolution.
  blocks: 1                   # Residual blocks per level on the way down.
  decoder_blocks: 1           # Residual blocks per level on the way up.
  attention: false            # Self-attention in the middle.
  norm: "none"                # Normalisation inside the blocks.
  global_context: true        # Modulate each block by its features' mean and spread over the image.
  whiten: false               # Decorrelate the input's channels. With pool's extremes, also show logarithms and the image's own extremes.
  head: "affine"              # affine predicts a gain and an offset on the input; direct predicts the latent.
  branches: ["vanilla", "central", "angular", "horizontal", "vertical"]  # The RDC block's branches.

train_stage1:
  steps: 800                  # Optimiser steps.
  max_epochs: 1600            # Fewer steps on small data: at most this many crops per image. null: no limit.
  batch_size: 8               # Crops per step, over all processes.
  crop: 32                    # Side of a training crop, in latents.
  optimizer: "muon"           # muon orthogonalises the hidden convolutions' updates, and leaves the rest to AdamW.
  learning_rate: 0.002        # Peak learning rate.
  schedule: "decay"           # decay warms up, holds and falls to zero.
  weight_decay: 0.01          # 0 makes AdamW plain Adam.
  clip_norm: 1.0              # Largest norm of AdamW's gradients. null: no clipping.
  ema_decay: 0.99             # Decay of the averaged weights, which are the ones validated and kept.
  validate_every: 100         # Steps between validations. Each also writes a checkpoint.
  seed: 0                     # Seeds the weights and every batch.
  precision: "auto"           # auto is bf16 where the GPU or CPU has it, and fp32 elsewhere.
  compile_from: 2000          # A training of this many steps or more is compiled, which takes about a minute. null: never.
  accumulate: 1               # Parts in which each process takes its share of a batch, to save memory.
  zero_stage: 2               # With several processes, DeepSpeed shards AdamW's state (1), or gradients too (2).
  corner_share: 0.9           # Share of crops at the bridge's end, where sampling starts.
  density_jitter: 0.15        # Haze is thinned or thickened by up to about this share: of its optical depth (pool), or else of its veil.
  airlight_jitter: 0.05       # pool: its airlight is made brighter or darker by up to this share of white.
  transplant_share: 0.9       # Chance of moving a real pair's haze onto an unpaired clear image, times those images' share of all.
  swap_share: 0.0             # With transplant_share above 0, the least chance that haze which stayed moves onto another pair's scene.
  tone_jitter: 0.2            # pool: a scene under moved haze gets a gamma up to about this far from 1.
  blend_share: 0.4            # pool: share of scenes under moved haze that are blended with another, which leaves fewer true blacks.
  few_scenes: 20              # Up to this many distinct clear images, crops are turned, swapped and recoloured; with more, less so.
  relight_share: 0.15         # pool: share of crops under dimmer, tinted light, which lessens the colour cast in real fog.
  clear_share: 0.12           # Share of dehazing crops that have no haze, which teaches the model to leave clear photos alone.
  overlay_share: 0.1          # pool: share of crops that get a caption or a border, which teaches the model to see haze past them.
  foreground_share: 0.1       # pool: share of dehazing crops that get a clear foreground, if unpaired hazy photos show more than pairs do.
  timesteps: "edges"          # edges keeps one image known, as in use; independent is Algorithm 1 as printed.
  dehaze_share: 0.85          # edges: share of crops that train dehazing rather than hazing.
  em_rounds: 0                # Explicit EM rounds, which fill the second half of training. 0: real pairs throughout.
  em_real_share: 0.5          # Share of real pairs during the EM rounds.

pseudo_label:
  steps: 1                    # Sampling steps.
  stochastic: false           # Add the bridge's noise between steps.
  seed: 0                     # Seeds that noise.
  window: null                # Side of the sliding window, in latents. null: the whole image at once.
  stride: 16                  # Distance between windows, in latents.
  sources: "both"             # Which unpaired images get their other side made.

train_stage2:
  steps: 800                  # Optimiser steps.
  max_epochs: 1000            # Fewer steps on small data: at most this many crops per image. null: no limit.
  batch_size: 8               # Crops per step, over all processes.
  crop: 32                    # Side of a training crop, in latents.
  optimizer: "muon"           # muon orthogonalises the hidden convolutions' updates, and leaves the rest to AdamW.
  learning_rate: 0.002        # Peak learning rate.
  schedule: "decay"           # decay warms up, holds and falls to zero.
  weight_decay: 0.01          # 0 makes AdamW plain Adam.
  clip_norm: 1.0              # Largest norm of AdamW's gradients. null: no clipping.
  ema_decay: 0.99             # Decay of the averaged weights, which are the ones validated and kept.
  validate_every: 100         # Steps between validations. Each also writes a checkpoint.
  seed: 0                     # Seeds the weights and every batch.
  precision: "auto"           # auto is bf16 where the GPU or CPU has it, and fp32 elsewhere.
  compile_from: 2000          # A training of this many steps or more is compiled, which takes about a minute. null: never.
  accumulate: 1               # Parts in which each process takes its share of a batch, to save memory.
  zero_stage: 2               # With several processes, DeepSpeed shards AdamW's state (1), or gradients too (2).
  corner_share: 0.9           # Share of crops at the bridge's end, where sampling starts.
  density_jitter: 0.15        # Haze is thinned or thickened by up to about this share: of its optical depth (pool), or else of its veil.
  airlight_jitter: 0.05       # pool: its airlight is made brighter or darker by up to this share of white.
  transplant_share: 0.9       # Chance of moving a real pair's haze onto an unpaired clear image, times those images' share of all.
  swap_share: 0.0             # With transplant_share above 0, the least chance that haze which stayed moves onto another pair's scene.
  tone_jitter: 0.2            # pool: a scene under moved haze gets a gamma up to about this far from 1.
  blend_share: 0.4            # pool: share of scenes under moved haze that are blended with another, which leaves fewer true blacks.
  few_scenes: 20              # Up to this many distinct clear images, crops are turned, swapped and recoloured; with more, less so.
  relight_share: 0.15         # pool: share of crops under dimmer, tinted light, which lessens the colour cast in real fog.
  clear_share: 0.12           # Share of dehazing crops that have no haze, which teaches the model to leave clear photos alone.
  overlay_share: 0.1          # pool: share of crops that get a caption or a border, which teaches the model to see haze past them.
  foreground_share: 0.1       # pool: share of dehazing crops that get a clear foreground, if unpaired hazy photos show more than pairs do.
  real_share: 0.85            # Share of real pairs mixed in with the pseudo-pairs.
  faded_share: 0.08           # pool: share of crops that are clear but have grey blacks, which teaches the model to leave such photos alone.

restore:
  steps: 1                    # Sampling steps.
  stochastic: false           # Add the bridge's noise between steps.
  seed: 0                     # Seeds that noise.
  window: null                # Side of the sliding window, in latents. null: the whole image at once.
  stride: 16                  # Distance between windows, in latents.
  haze_steps: 4               # Sampling steps when making haze. The bridge's noise is always added between them.
  brighten: true              # pool: dehaze fog that is dimmer or more tinted than the training pairs' in their light, then undo that.
  detail_transfer: true       # Apply the result to the photo's own pixels as a local gain and offset, not by decoding.
  quantise: true              # Detail transfer with vqgan: round both latents to their codes first, which makes the gain noisier.
  radius: 3                   # Detail transfer: radius of the local fit, in latents. 0 fits each latent's own cell.
  epsilon: 0.0001             # Detail transfer: variance below which an area counts as flat.

evaluate:
  no_reference: ["niqe", "musiq"]  # Metrics beside PSNR and SSIM. Their weights are downloaded unless given below.
  niqe_weights: null          # Local file with NIQE's parameters (.mat).
  musiq_weights: null         # Local file with MUSIQ's weights (.safetensors).

mlflow:
  experiment: "emb3dm"        # Experiment that holds the runs.
  model_name: "emb3dm"        # Name in the model registry.

promote:
  min_pairs: 5                # The fewest held-out pairs on which a champion may be replaced. Those of one scene count once.
  min_gain: 0.0               # The whole interval of the gain in PSNR must lie above this, in dB.
  confidence: 0.95            # Level of that paired bootstrap interval.
  max_ssim_drop: 0.005        # Mean SSIM may fall by this much.
  max_worst_drop: 1.0         # The lowest PSNR of any image may fall by this much, in dB.
  max_slowdown: 1.5           # Median latency may grow by this factor.
