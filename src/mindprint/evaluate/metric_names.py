"""The metrics as pages and figures name them."""

METRIC_NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "f1": "F1",
    "auc": "AUC",
    "brier": "Brier",
    "r": "r",
    "r2": "R²",
    "mae": "Mean absolute error",
    "r_within_person": "Mean within-person r",
    "discriminability": "Discriminability",
}
METRIC_NAMES |= {
    f"{metric}_within_{strata}": f"{METRIC_NAMES[metric]} within {strata.replace('_', ' ')}"
    for metric in ("auc", "r")
    for strata in ("site", "fold", "site_and_fold")
}
