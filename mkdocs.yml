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
  - tutorial.md
  - Fit a model:
      - fitting.md
      - tables.md
      - inputs.md
      - curves.md
      - gradients.md
  - Make runs:
      - designs.md
      - campaigns.md
      - by-hand.md
  - Ask a question:
      - optimise.md
      - robust.md
      - calibrate.md
      - uncertainty.md
  - Hand it over:
      - report.md
      - export.md
  - Background:
      - coming-from.md
      - kernels.md
      - paper.md
      - mathematics.md
      - limits.md
      - benchmarks.md
      - benchmarks-textbook.md
  - Reference:
      - api.md
      - formats.md
      - architecture.md
