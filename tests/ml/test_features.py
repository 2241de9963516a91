import threading
import time
import tracemalloc

import librosa
import numpy as np
import parselmouth
import pytest
from PyEMD import EMD

from ml import audio
from ml.features import Family, cache, extract, hht, merge, spectra
from ml.features.cache import FeatureCache
from ml.features.emd import decompose
from ml.features.speech import Speech
from ml.methods import METHODS
from tests import synth

FAMILIES = list({f: None for method in METHODS.values() for f in method.families(method.options())})
TIME = np.arange(16000) / 16000


@pytest.fixture(scope="module")
def emodb(data):
    """The speakers on which no threshold was chosen."""
    paths = sorted((data / "corpora/emodb/wav").glob("1[3-6]*.wav"))
    return {path.stem: Speech(audio.decode(path.read_bytes()).samples) for path in paths}


@pytest.mark.parametrize("pitch", [75, 110, 220, 440])
def test_pitch_of_a_known_voice(pitch):
    speech = Speech(synth.voice(pitch, seconds=1))
    assert speech.voiced.mean() > 0.9
    assert np.median(speech.pitch[speech.voiced]) == pytest.approx(pitch, rel=0.02)


def test_formants_and_syllables_of_a_known_voice():
    speech = Speech(synth.voice(100, seconds=2, syllables=5, formants=(500, 1500, 2500)))
    assert np.median(speech.formants[:, :3], axis=0) == pytest.approx([500, 1500, 2500], rel=0.05)
    assert len(speech.syllables) == 10


def test_pitch_and_formants_agree_with_praat(emodb):
    pitches, formants = [], []
    for name, speech in list(emodb.items())[::5]:
        sound = parselmouth.Sound(speech.samples.astype(float), 16000)
        times, track = np.arange(len(speech.pitch)) / 100, sound.to_pitch(0.01, 60, 600)
        theirs = np.nan_to_num([track.get_value_at_time(time) for time in times])
        pitches.append([speech.pitch, theirs])
        burg = sound.to_formant_burg(0.01, 5, 5000 if name.startswith("15") else 5500)
        both = speech.voiced & (theirs > 0)
        reference = [[burg.get_value_at_time(n, time) for n in (1, 2, 3)] for time in times[both]]
        formants.append(np.abs(speech.formants[both, :3] / reference - 1))
    ours, theirs = np.hstack(pitches)
    errors = np.abs(ours / np.where(theirs, theirs, 1) - 1)[(ours > 0) & (theirs > 0)]
    figures = np.mean((ours > 0) == (theirs > 0)), np.median(errors), np.mean(errors > 0.2)
    print("voicing, median and gross pitch error:", figures, np.nanmedian(np.vstack(formants), 0))
    assert figures[0] > 0.87
    assert figures[1] < 0.01
    assert figures[2] < 0.04
    assert (np.nanmedian(np.vstack(formants), axis=0) < 0.04).all()


def test_syllable_rate_agrees_with_the_corpus_marks(emodb, data):
    rates = []
    for name, speech in emodb.items():
        marks = next((data / "corpora/emodb/silb").glob(f"{name}*")).read_text("latin-1")
        words = [line.split()[1:] for line in marks.splitlines()]
        if count := sum(bool(word) and word[0][0].isalpha() for word in words):
            rates.append(np.array([len(speech.syllables), count]) / len(speech.samples))
    ours, marked = np.transpose(rates)
    figures = np.mean(np.abs(ours / marked - 1)), np.corrcoef(ours, marked)[0, 1]
    print("mean error and correlation:", figures)
    assert figures[0] < 0.16
    assert figures[1] > 0.6


def test_cepstra_agree_with_librosa():
    samples = synth.voice()
    power = spectra.power(samples, spectra.window("hann", 512), 160)
    theirs = librosa.feature.melspectrogram(
        y=samples, sr=16000, n_fft=512, hop_length=160, window=np.hanning(512), n_mels=24, norm=None
    )
    expected = librosa.feature.mfcc(S=spectra.decibels(theirs), n_mfcc=13).T
    assert spectra.cepstra(spectra.log_mel(power, 24), 13) == pytest.approx(expected, abs=0.01)


def test_modes_agree_with_pyemd():
    samples = synth.voice(seconds=1)
    theirs = EMD(FIXE=10).emd(samples.astype(float), max_imf=4)
    for ours, reference in zip(decompose(samples, 4, 10), theirs, strict=False):
        assert np.corrcoef(ours[400:-400], reference[400:-400])[0, 1] > 0.99


def test_teager_energy_lands_on_each_tones_frequency():
    tones = np.sin(2 * np.pi * 1000 * TIME) + np.sin(2 * np.pi * 125 * TIME)
    energy = hht.teager_spectra(decompose(tones.astype("f4"), 2, 10)).sum(axis=0) / len(TIME)
    for hertz in (125, 1000):
        near = np.abs(spectra.frequencies(hht.BINS) - hertz) < 40
        assert energy[near].sum() == pytest.approx(np.sin(2 * np.pi * hertz / 16000) ** 2, rel=0.05)


AWKWARD = {
    "one sample": np.ones(1),
    "a click": np.eye(1, 4000, 2000)[0],
    "zeros": np.zeros(3000),
    "a tone": np.sin(2 * np.pi * 440 * TIME),
    "a square wave": np.sign(np.sin(2 * np.pi * 100 * TIME)),
    "the highest tone": (-1.0) ** np.arange(4000),
    "noise": np.random.default_rng(0).standard_normal(4000),
    "far past full scale": 30000 * synth.voice(),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("normalise", [True, False])
def test_awkward_sound_gives_finite_features_of_the_usual_size(name, normalise):
    usual = extract(synth.voice(), FAMILIES, normalise_level=True)
    found = extract(AWKWARD[name].astype("f4"), FAMILIES, normalise_level=normalise)
    for part, expected in zip(found, usual, strict=True):
        for key, values in part.items():
            assert np.isfinite(values).all(), key
            assert values.shape[-1] == expected[key].shape[-1]


def test_gain_and_silence_at_the_ends_do_not_matter():
    samples = np.pad(synth.voice(seconds=1), 1600)
    usual, changed = (
        extract(sound, FAMILIES, normalise_level=True)
        for sound in (samples, np.pad(samples / 8, 16000))
    )
    for first, second in zip(usual, changed, strict=True):
        for key in first:
            assert second[key] == pytest.approx(first[key], abs=1e-3, rel=1e-3), key


def test_the_cache_gives_what_extraction_gives_and_keys_on_every_option(tmp_path):
    reads = []
    store = FeatureCache(tmp_path, lambda sha256: reads.append(sha256) or synth.wav())

    def load(window="cosine4", condition="clean", normalise=True):
        families = [Family("cepstra:lstm_frames", (window,))]
        return store.load([("ab" * 32, condition)], families, normalise_level=normalise)[0][
            "frames"
        ]

    samples = audio.decode(synth.wav()).samples
    direct = merge(
        extract(samples, [Family("cepstra:lstm_frames", ("cosine4",))], normalise_level=True)
    )
    assert load() == pytest.approx(direct["frames"], abs=1e-3)
    assert np.array_equal(load(), load())
    assert len(reads) == 1
    for other in (load(window="hamming"), load(condition="noise:10"), load(normalise=False)):
        assert not np.array_equal(other, load())


def test_working_in_batches_changes_no_feature(monkeypatch):
    samples = synth.voice(seconds=3, syllables=4)
    whole = merge(extract(samples, FAMILIES, normalise_level=True))
    for module in (audio, hht):
        monkeypatch.setattr(module, "BATCH", 64)
    for name, values in merge(extract(samples, FAMILIES, normalise_level=True)).items():
        assert values == pytest.approx(whole[name], rel=1e-4, abs=1e-4), name


@pytest.mark.parametrize(
    ("name", "copies"), [("efcm", 24), ("hmm", 15), ("gender", 15), ("ilstm", 10)]
)
def test_a_long_clip_takes_a_few_times_its_own_memory(name, copies):
    families, second = METHODS[name].families(METHODS[name].options()), synth.voice(seconds=1)
    extract(second, families, normalise_level=True)
    samples = np.tile(second, 120)
    tracemalloc.start()
    try:
        extract(samples, families, normalise_level=True)
        assert tracemalloc.get_traced_memory()[1] < copies * samples.nbytes
    finally:
        tracemalloc.stop()


def test_long_clips_are_extracted_one_at_a_time(tmp_path, monkeypatch):
    alone = threading.Lock()

    def extract_alone(samples, families, **settings):
        assert alone.acquire(blocking=False)
        time.sleep(0.05)
        alone.release()
        return [{"frames": samples}]

    monkeypatch.setattr(cache, "extract", extract_alone)
    monkeypatch.setattr(cache, "usable_cores", lambda: 4)
    monkeypatch.setattr(cache, "LONG_SECONDS", 0.1)
    wanted = [(digit * 64, "clean") for digit in "0123"]
    FeatureCache(tmp_path, lambda _: synth.wav()).fill(wanted, FAMILIES[:1], normalise_level=True)
