"""Real architectures to convert. Each takes images with three channels."""

import torch


def resnet():
    """timm's ResNet-18 with its published weights, as far as its last feature map."""
    import timm

    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0, global_pool="")
    return model.eval()


def unet():
    from monai.networks.nets import UNet

    torch.manual_seed(0)
    return UNet(2, 3, 2, channels=(16, 32, 64, 128, 256), strides=(2,) * 4, num_res_units=2).eval()


def vae(channels=(32, 64, 64, 64)):
    """The blocks of Stable Diffusion's autoencoder, with fewer channels and random weights."""
    from diffusers import AutoencoderKL

    torch.manual_seed(0)
    model = AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * 4,
        up_block_types=["UpDecoderBlock2D"] * 4,
        block_out_channels=channels,
        layers_per_block=2,
    )
    return model.eval()


ARCHITECTURES = {"timm's ResNet-18": resnet, "a MONAI U-Net": unet, "a diffusers VAE": vae}


def image_from(result):
    return getattr(result, "sample", result)
