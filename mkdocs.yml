site_name: noiseless
theme: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            docstring_options: { warn_missing_types: false }
nav:
  - index.md
  - Tasks:
      - command-line.md
      - tables.md
      - inputs.md
      - fitting.md
      - curves.md
      - kernels.md
      - designs.md
      - next-runs.md
      - campaigns.md
      - scale.md
      - report.md
      - sensitivity.md
      - optimise.md
      - calibrate.md
      - probability.md
      - export.md
      - scikit-learn.md
  - Background:
      - mathematics.md
      - theory.md
      - paper.md
      - limits.md
      - benchmarks.md
      - coming-from.md
  - Reference:
      - api.md
      - model-file.md
      - architecture.md
