"""The networks' rows of the schema."""

from typing import Any

from mindprint.saving.fields import SavedType

_NETWORK = (
    "layout random_state device epochs batch_size patience learning_rate weight_decay "
    "n_features_in_ preprocessing_ weights_ n_epochs_ validation_losses_"
)
_CLASSES = "classes_[output]"
_MLP = "layers units dropout two_input"
_EMBEDDING = "embedding p q window dimensions scales scale_dimensions"
_AUTOENCODER = (
    "convolution filters decoder_filters hidden latents max_regions divergence_weight "
    "active_latents_"
)


def _network(tag: str, path: str, saved: str) -> SavedType:
    return SavedType(tag, f"models.networks.{path}", f"{_NETWORK} {saved}", extra="networks")


NETWORKS = (
    _network("mlp-classifier", "mlp:MLPClassifier", f"{_MLP} {_CLASSES}"),
    _network("mlp-regressor", "mlp:MLPRegressor", f"{_MLP} target_mean_ target_scale_"),
    _network(
        "graph", "graph:GraphClassifier", f"form layers order dropout {_EMBEDDING} {_CLASSES}"
    ),
    _network("lstm", "sequence:LSTMClassifier", f"units dropout {_CLASSES}"),
    _network("cnn", "sequence:CNNClassifier", f"filters dropout {_CLASSES}"),
    _network("vae", "vae:VAE", _AUTOENCODER),
    _network("vae-classifier", "vae:VAEClassifier", f"{_AUTOENCODER} {_CLASSES}"),
    _network("contrastive-vae", "contrastive:ContrastiveVAE", f"{_AUTOENCODER} keep"),
)
# By tag, the fields that format 1 lacked, with the values that change nothing.
ADDED_SINCE_FORMAT_1: dict[str, dict[str, Any]] = {
    network.tag: {"weight_decay": 0.0} for network in NETWORKS
}
ADDED_SINCE_FORMAT_1["graph"] |= {"window": 5, "dimensions": 16, "scales": 3, "scale_dimensions": 8}
