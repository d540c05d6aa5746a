site_name: pdlime_widgets
docs_dir: docs
exclude_docs: "*.py"
theme:
  name: mkdocs
  highlightjs: false # It would be fetched from a CDN.
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - Guides:
      - Explore a model: explore.md
      - Models: models.md
      - Partial dependence: dependence.md
      - Derived columns: derived.md
      - LIME for tables: lime.md
      - LIME for text: text.md
      - LIME for images: images.md
      - Shapley weights and reasons: shapley.md
      - Counterfactuals: counterfactuals.md
      - Check a model: checking.md
      - Compare models: comparing.md
      - Reports: reports.md
      - Teaching: teaching.md
      - More cores, or a cluster: cluster.md
      - Moving from other libraries: migrating.md
  - Reference:
      - API: api.md
      - Methods and their limits: methods.md
      - Models that are read: trees.md
      - Sizes and faults: limits.md
      - Notebook hosts: hosts.md
      - Performance: performance.md
  - Project:
      - Architecture: architecture.md
      - Contributing: contributing.md
