"""Published agreement figures, each as (value, tolerance)."""

PUBLISHED = {
    "Cohen (1960), p. 45": (
        [[88, 14, 18], [10, 40, 10], [2, 6, 12]],
        {
            "observed": (0.7, 0.005),
            "expected": (0.41, 0.005),
            "cohen_kappa": (0.492, 0.0005),
            "gwet_ac1": (0.576, 5e-05),
        },
    ),
    "Feinstein and Cicchetti (1990), first table": (
        [[40, 9], [6, 45]],
        {"observed": (0.85, 0.005), "expected": (0.5, 0.005), "cohen_kappa": (0.7, 0.005)},
    ),
    "Feinstein and Cicchetti (1990), second table": (
        [[80, 10], [5, 5]],
        {"observed": (0.85, 0.005), "expected": (0.78, 0.005), "cohen_kappa": (0.32, 0.005)},
    ),
    "SAS output, as statsmodels' tests record it": (
        [[0, 4, 1], [0, 8, 0], [0, 1, 5]],
        {"cohen_kappa": (0.4842, 5e-05), "cohen_kappa_standard_error": (0.138, 5e-05)},
    ),
    "epiR's epi.kappa example": (
        [[19, 10], [6, 256]],
        {"cohen_kappa": (0.67, 0.005), "pabak": (0.89, 0.005)},
    ),
    "Fleiss (1971), psychiatric diagnoses": (
        (
            "444444 222555 233335 555555 222444 113333 333355 113334 114444 555555 "
            "144444 124444 222333 144444 224445 333335 111455 111112 224444 133555 "
            "555555 244444 224555 114444 144445 222224 111155 224444 133333 555555"
        ),
        {"fleiss_kappa": (0.4302445, 5e-08), "observed": (0.5556, 5e-05)},
    ),
    "Krippendorff's 12 units, as Gwet's irrCAC reports them": (
        "11.1 2232 3333 3333 2222 1234 4444 1121 2222 .555 ..11 ..3.",
        {
            "krippendorff_alpha": (0.74342, 5e-06),
            "observed": (0.8181818, 5e-08),
            "gwet_ac1": (0.77544, 5e-06),
            "fleiss_kappa": (0.76117, 5e-06),
        },
    ),
}
"""A list is one rater by another; a string has a word an item and a character a rater."""
