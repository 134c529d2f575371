"""The networks: residual difference convolutions, the U-Net and the bridge's predictor."""
