"""What LIME and Shapley values share. Both give a weight to each part of one instance.

- `method`: the interface that the two methods implement. Start here.
- `table`, `text`, `image`: how each kind of instance is cut into parts and rebuilt without some.
- `media`: what texts and images have in common. `tokenizers`, `segmenters` and `pixels` serve them.
- `instance_sets`: a widget's list of texts or images.
- `summary`, `pick`: results about many instances, from either method.
"""
