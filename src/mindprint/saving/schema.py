"""Every type that a saved model may hold, with its fields. `SavedType` explains the notation.

Moving or renaming a class changes only its path here. Once a release has written a row, changing
its fields needs a new format, and an upgrade from the old one.
"""

from mindprint.saving.fields import SavedType
from mindprint.saving.schema_networks import NETWORKS

_WIDTH = "n_features_in_=column"
_LINEAR = f"{_WIDTH} mean_[column] coef_[output,column] intercept_[output]"
_CLASSES = "classes_[output]"
_VOTES = f"{_CLASSES} least_probability_"
_RIDGE = f"penalties device penalty_ {_LINEAR}"
_LINK = " ".join(f"{name}[one,one,one]" for name in ("centre", "bend", "low", "high"))
_COMBINER = (
    "centres[one,source,output] gram[one,source,source] moments[one,source] expected[one,output] "
    "link spread[one,one] n_samples"
)
_KERNEL = "mean_[column] gamma_ vectors_[vector,column]? best_"
_NET = f"l1_ratio alpha_ {_LINEAR}"
_CPM = f"network p_threshold {_LINEAR} selected_[column]"
_TUNED = "parameter values max_components scaler_ axes_[column,axis]? best_"
_NEIGHBOURS = "settings_ vectors_[sample,column] targets_[sample]"
_RADIAL = "C gamma_ vectors_[sample,column] dual_[sample,margin] intercept_[margin]"
_FOREST = (
    f"{_WIDTH} sizes_[tree] left_[node] right_[node] column_[node] threshold_[node] "
    "value_[node,output]"
)
_BOOSTED = "rounds depth learning_rate random_state booster_[byte]"
_TRAINED = (
    "name pipeline measures regions band target classes[output]? expected[output] baseline[column] "
    "above_chance cuts[cut]? site required grid window states events for_new_events sessions "
    "sources lenders "
    "typical[term,output]?"
)
_SIGNATURES = "connections time_courses ids[id] digests[digest]"
_COMBAT = (
    f"new_covariates {_WIDTH} sites_[site] design_ slopes_[term,column] mean_[column] "
    "shift_[site,column] scale_[site,column]"
)
_ISFC = (
    "n_regions=region n_events=event reference least_contributors_ sums_[event,time,region] "
    "counts_[event,time,region]"
)
_TEMPLATES = (
    f"n_regions known_events {_WIDTH} {_CLASSES} shrinkage_ templates_[template,column] "
    "offsets_[template] states_[template]"
)

_ROWS = (
    SavedType("trained-model", "saving.trained:TrainedModel", _TRAINED, "signatures"),
    SavedType("signatures", "saving.signatures:Signatures", _SIGNATURES),
    SavedType(
        "signs", "saving.signatures:Signs", "columns[end,pair] mean[end,pair] bits[row,byte]"
    ),
    SavedType("table-signatures", "saving.source_signatures:TableSignatures", "signs ids digests"),
    SavedType(
        "source-signatures",
        "saving.source_signatures:SourceSignatures",
        "sources[part] parts[part]",
    ),
    SavedType(
        "feature-signatures",
        "saving.signatures_format_1:FeatureSignatures",
        "mean[column] scale[column] directions[column,byte] signs[sample,byte] ids[sample]",
    ),
    SavedType(
        "regions",
        "cohort.regions:Regions",
        "labels[region] names[region] xyz_mm[region,axis]? networks[region]?",
    ),
    SavedType("block", "features.layout:Block", "feature parcellation size unit channels"),
    SavedType(
        "branch",
        "pipeline.pipeline:Branch",
        "source cleaned output steps cleaning reference is_fixed kept[column]?",
    ),
    SavedType(
        "pipeline", "pipeline.pipeline:Pipeline", "branches model nuisance", "choose_regions"
    ),
    SavedType("stack", "pipeline.stack:Stack", "branches model nuisance members", "choose_regions"),
    SavedType("source", "samples.sources:Source", "name kind parcellations columns"),
    SavedType("run-grid", "samples.run_grid:RunGrid", "volumes tr_s"),
    SavedType("window", "samples.window_plan:WindowSpec", "lag_s step_s n_volumes"),
    # Measures
    SavedType("root", "samples.measures:SquareRoot"),
    SavedType("fc", "samples.measures:FisherZ"),
    SavedType("logeuclid", "samples.measures:LogEuclidean", "shrinkage"),
    SavedType("partial", "samples.measures:PartialCorrelation", "shrinkage"),
    SavedType("series", "samples.measures:WholeSeries"),
    SavedType("statistics", "samples.measures:RegionStatistics", "statistics"),
    SavedType("window-series", "samples.window_measures:WindowSeries"),
    SavedType("window-whitened", "samples.window_measures:WhitenedSeries", "shrinkage"),
    SavedType("window-trials", "samples.window_measures:TrialSeries", "shrinkage"),
    SavedType("window-activity", "samples.window_measures:Activity"),
    SavedType("window-fc", "samples.window_measures:WindowCorrelation"),
    SavedType("window-statistics", "samples.window_measures:WindowStatistics", "statistics"),
    # Steps
    SavedType("fill-missing", "features.scaling:FillMissing", f"{_WIDTH} mean_[column]"),
    SavedType(
        "hide-gaps", "features.gaps:HideGaps", f"classes {_WIDTH} mean_[column] hidden_[column]"
    ),
    SavedType("rescale", "features.scaling:Rescale", f"each {_WIDTH} mean_[column] scale_[column]"),
    SavedType(
        "standardise", "features.scaling:Standardise", f"limit {_WIDTH} mean_[column] gain_[column]"
    ),
    SavedType(
        "covariate-design",
        "features.covariates:CovariateDesign",
        "flexible levels_ knots_ products_ mean_[term] scale_[term]",
    ),
    SavedType("adjust", "features.covariates:Adjust", f"{_WIDTH} design_ slopes_[term,column]"),
    SavedType("combat", "features.combat:ComBat", _COMBAT),
    SavedType("isc", "features.isfc:ISC", _ISFC),
    SavedType("isfc", "features.isfc:ISFC", _ISFC),
    SavedType(
        "tangent",
        "features.references:TangentSpace",
        f"shrinkage {_WIDTH} least_eigenvalue_ whitener_[region,region]",
    ),
    SavedType(
        "eigenvectors",
        "features.references:AlignedEigenvectors",
        f"n_components=vector {_WIDTH} template_[region,vector] explained_",
    ),
    SavedType(
        "relevant-statistics",
        "features.node_statistics:RelevantStatistics",
        f"fdr classes {_WIDTH} relevant_[column]",
        "p_values_",
    ),
    # Models
    SavedType(
        "ridge-classifier", "models.ridge:RidgeClassifier", f"{_RIDGE} {_CLASSES}", "held_out_"
    ),
    SavedType("ridge-regressor", "models.ridge:RidgeRegressor", _RIDGE, "held_out_"),
    SavedType("linked-ridge", "models.ridge:LinkedRidge", f"{_RIDGE} link link_", "held_out_"),
    SavedType("combiner", "models.combiner:Combiner", _COMBINER),
    SavedType("given-classifier", "models.given:GivenClassifier", _WIDTH),
    SavedType("given-regressor", "models.given:GivenRegressor", _WIDTH),
    SavedType("link", "models.link:Link", _LINK),
    SavedType(
        "kernel-classifier", "models.kernel_ridge:KernelRidgeClassifier", _KERNEL, "estimator"
    ),
    SavedType("kernel-regressor", "models.kernel_ridge:KernelRidgeRegressor", _KERNEL, "estimator"),
    SavedType("net-classifier", "models.elastic_net:ElasticNetClassifier", f"{_NET} {_CLASSES}"),
    SavedType("net-regressor", "models.elastic_net:ElasticNetRegressor", _NET),
    SavedType("cpm", "models.cpm:CPM", _CPM),
    SavedType("cpm-classifier", "models.cpm:CPMClassifier", f"{_CPM} {_CLASSES}"),
    SavedType("trial-regressor", "models.trial_regression:TrialRegressor", f"n_regions {_LINEAR}"),
    SavedType("templates", "models.templates:TemplateDecoder", _TEMPLATES),
    SavedType(
        "tuned-classifier", "models.tuned:TunedClassifier", f"{_TUNED} {_CLASSES}", "estimator"
    ),
    SavedType("tuned-regressor", "models.tuned:TunedRegressor", _TUNED, "estimator"),
    SavedType(
        "linear-classifier",
        "models.classic:LinearClassifier",
        f"{_CLASSES} coef_[margin,column] intercept_[margin]",
        "estimator",
    ),
    SavedType(
        "quadratic-classifier",
        "models.classic:QuadraticClassifier",
        f"{_VOTES} priors_[output] means_[output,column] axes_[output] variances_[output]",
        "estimator",
    ),
    SavedType(
        "neighbours-classifier",
        "models.classic:NeighboursClassifier",
        f"{_NEIGHBOURS} {_VOTES}",
        "estimator",
    ),
    SavedType(
        "neighbours-regressor", "models.classic:NeighboursRegressor", _NEIGHBOURS, "estimator"
    ),
    SavedType("radial-classifier", "models.svm:RadialClassifier", f"{_RADIAL} {_CLASSES}"),
    SavedType("radial-regressor", "models.svm:RadialRegressor", _RADIAL),
    SavedType(
        "forest-classifier", "models.forest:ForestClassifier", f"{_FOREST} {_VOTES}", "estimator"
    ),
    SavedType("forest-regressor", "models.forest:ForestRegressor", _FOREST, "estimator"),
    SavedType(
        "boosted-classifier",
        "models.boosting:BoostedClassifier",
        f"{_BOOSTED} {_CLASSES}",
        extra="boosting",
    ),
    SavedType("boosted-regressor", "models.boosting:BoostedRegressor", _BOOSTED, extra="boosting"),
    SavedType(
        "ensemble-classifier",
        "models.ensemble:EnsembleClassifier",
        f"members_ {_CLASSES}",
        "members",
    ),
    SavedType("ensemble-regressor", "models.ensemble:EnsembleRegressor", "members_", "members"),
    SavedType("user-classifier", "pipeline.adapter:UserClassifier", "fitted_", "estimator"),
    SavedType("user-regressor", "pipeline.adapter:UserRegressor", "fitted_", "estimator"),
    *NETWORKS,
)
BY_TAG = {row.tag: row for row in _ROWS}
BY_PATH = {f"mindprint.{row.path}": row for row in _ROWS}
