site_name: pdlime_widgets
docs_dir: docs
exclude_docs: "*.py"
hooks:
  - docs/reference.py
  - docs/gallery.py
markdown_extensions:
  - attr_list # For the reference's anchors.
theme:
  name: mkdocs
  navigation_depth: 3
  highlightjs: false # It would be fetched from a CDN.
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - Tasks:
      - explore.md
      - dependence.md
      - lime.md
      - shapley.md
      - text-and-images.md
      - counterfactuals.md
      - checking.md
      - cohorts.md
      - comparing.md
      - gallery.md
      - reports.md
      - teaching.md
  - Your model and data:
      - models.md
      - derived.md
      - scale.md
      - migrating.md
  - Reference:
      - glossary.md
      - checks.md
      - api.md
      - methods.md
      - fast-path.md
      - hosts.md
      - performance.md
  - Project:
      - architecture.md
      - contributing.md
