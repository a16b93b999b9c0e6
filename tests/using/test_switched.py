from dataclasses import replace

import numpy as np
from etils import epath

from tests.models_in_use import photo
from tests.serving.cards import FACTS, switching_card
from tests.switching import NAMES, SMOKE
from ttn_keras.cache import Output, Result
from ttn_keras.models.switching.network import SwitchingNetwork, SwitchingSpec
from ttn_keras.serving.loading import load_models, predict_batch
from ttn_keras.serving.pushing import push, write_configs
from ttn_keras.serving.switching import export_switching
from ttn_keras.training.switching.inputs import fetch_resnet


def test_a_switching_networks_tasks_share_one_pass_and_give_what_they_give_alone(tmp_path):
    root = epath.Path(tmp_path)
    SwitchingNetwork(SwitchingSpec(settings=SMOKE.network, names=NAMES, facts=FACTS)).save(root)
    fetch_resnet(Output(root, root), SMOKE.network.encoder)
    export_switching(Output(root / "export", root), Result(root), Result(root))
    push(root / "export", switching_card("any", NAMES), root / "out/serving/tsn")
    write_configs(root / "out/serving")

    models = load_models(root / "out")
    assert list(models) == NAMES
    assert len({model._run_all for model in models.values()}) == 1
    photos = np.array([photo(seed=0), photo(seed=1)])
    together = predict_batch([replace(model, _run=None) for model in models.values()], [photos])
    for name, model in models.items():
        alone = model.predict([photos[1]])
        assert (alone.value.shape[:2], alone.confidence) == ((24, 32), None)
        np.testing.assert_allclose(together[name][1].value, alone.value, atol=1e-4)
