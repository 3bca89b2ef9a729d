"""The public data sets that `--data` accepts."""

import functools
from pathlib import Path

from pentad.data.catalog import NO_LICENCE_TERMS, Dataset, list_github_downloads
from sentiment.config import GENERAL_RECIPE
from sentiment.data import conversion
from sentiment.data.general_corpus import SOURCE_SAMPLES, write_general_splits

_EWECT_FILES = {"train": "usual_train.xlsx", "dev": "usual_eval_labeled.txt", "test": "usual_test_labeled.txt"}
_EWECT_TERMS = f"The SMP2020-EWECT general posts, labelled by HIT-SCIR, from two entrants' copies. {NO_LICENCE_TERMS}"
_EWECT_DOWNLOADS = list_github_downloads(
    "DUT-Tjy/smp2020-weibo",
    "ddfea1d66e55d8db33fb5fb2b9a0a2321d221219",
    "my_project/train",
    {"usual_train.xlsx": "cb8c715468963c243db4f6a4f3043b764dfc42f820b6fce3eea24e81fce3e61e"},
) + list_github_downloads(
    "BrownSweater/BERT_SMP2020-EWECT",
    "e928cec001824668999ed02326aacbea0d369563",
    "data/raw",
    {
        "usual_eval_labeled.txt": "ec4264647d679f3c6b0cb3d5a4438554234d0c606631aab7456a0824c0ff5a69",
        "usual_test_labeled.txt": "bfaec6756200d660ed683de1de42dfd61e5fb97e93167838b9a24f2a526c822e",
    },
)
# The training file misspells neutral as `neural`.
_EMOTION_LABEL_MAP = {"neural": "neutral"} | {
    name: name for name in ("happy", "angry", "sad", "fear", "surprise", "neutral")
}
_ABSA_CHECKSUMS = {
    "103.camera": {
        "camera.train.txt": "8624ae726663b603dc87d8eedb6189bfa2efb71fe6828746d89dbca63f007dd1",
        "camera.test.txt": "87606d86a03573f2d215d816b6449eae868ef584a40c8a0aef1848e210cdfd1d",
    },
    "104.car": {
        "car.train.txt": "a3206dbe7a17d672711ff30f72d31be063bda308e117ff6bd60aae00cbce87b6",
        "car.test.txt": "311d750d52f97a9637d5c61658f545c5dd603cc895a7899e680b91e3d51ab8be",
    },
    "106.notebook": {
        "notebook.train.txt": "0bbd345113d6f759d7e776352c3c46c43ba1caf52b6aa9d33a933076c1d3b782",
        "notebook.test.txt": "b202b8f135d1d8c31340e4a2f61f033c5b45492b0cfe5117ebd50321e1503305",
    },
    "107.phone": {
        "phone.train.txt": "dfd22578e5f0fa5b0b8354e417529aef65dd1fab3f9181cf9da8f5bd99f5fedb",
        "phone.test.txt": "4594a6ddc3b19a8480665413c390ce8fcc3c0e542502fe06fd7abdd2e95576b1",
    },
}

_SOURCE_DATASETS = [
    Dataset(
        name="weibo2018",
        summary="about 10,000 train and 500 test posts, 1 positive and 0 negative, labelled by its author",
        terms=f"From dengxiuqi/weibo2018. {NO_LICENCE_TERMS}",
        downloads=list_github_downloads(
            "dengxiuqi/weibo2018",
            "4c6145e47473bbcb656aa7eeea307cae12bde5ba",
            "",
            {
                "train.txt": "297697f372132ac3836762b12f3528b112f5e9cf87a590514ff8771fa0d0149e",
                "test.txt": "6f8142db96e71c2d6cb65c685f454940ad89c5781a61ccd981d33163f77b8070",
            },
        ),
        prepare_splits=functools.partial(
            conversion.prepare_upstream_splits,
            file_names={"train": "train.txt", "test": "test.txt"},
            label_map={"0": "0", "1": "1"},
        ),
    ),
    Dataset(
        name="ewect",
        summary="about 26,700 train, 2,000 dev and 5,000 test posts: happy, angry, sad, fear, surprise or neutral",
        terms=_EWECT_TERMS,
        downloads=_EWECT_DOWNLOADS,
        prepare_splits=functools.partial(
            conversion.prepare_upstream_splits, file_names=_EWECT_FILES, label_map=_EMOTION_LABEL_MAP
        ),
    ),
    Dataset(
        name="ewect3",
        summary="ewect without surprise, as positive, negative or neutral",
        terms=_EWECT_TERMS,
        downloads=_EWECT_DOWNLOADS,
        prepare_splits=functools.partial(
            conversion.prepare_upstream_splits, file_names=_EWECT_FILES, label_map=conversion.EWECT_POLARITY_MAP
        ),
    ),
    Dataset(
        name="shopping10",
        summary="about 42,000 reviews of tablets, phones, fruit, shampoo, heaters and clothes: positive or negative",
        terms=f"From online_shopping_10_cats in SophonPlus/ChineseNlpCorpus. {NO_LICENCE_TERMS}",
        downloads=list_github_downloads(
            "SophonPlus/ChineseNlpCorpus",
            "a0b781d72158bde242c0626c9e354d2b328865ff",
            "datasets/online_shopping_10_cats",
            {
                "online_shopping_10_cats.zip": "6816ded66fde9d0927ecbd370b5e12d0174d1abac35192ec014ac2a0a8d25858",
            },
        ),
        prepare_splits=conversion.prepare_shopping,
    ),
    Dataset(
        name="asap",
        summary="about 46,700 restaurant reviews, by their stars: negative (1-2), neutral (3) or positive (4-5)",
        terms="Dianping reviews from Meituan-Dianping/asap (Apache-2.0).",
        downloads=list_github_downloads(
            "Meituan-Dianping/asap",
            "975122a60065240124df62cb4d5dbfd19ed9ef2c",
            "data",
            {
                "train.csv": "30912f5e2a866a4c0f654ec3461215f008b8b90d208f2c410f03369f43655de9",
                "dev.csv": "54efc8f6bc26d63a9f87e3418cd68e47f2eb13a19085e85abe63f3eafafe2b44",
                "test.csv": "217dd27c1d5699067952474e40824935d56ecf8b5047950d6da3d1222976a2bd",
            },
        ),
        prepare_splits=conversion.prepare_asap,
    ),
    Dataset(
        name="douban",
        summary="about 50,000 comments on films: positive or negative",
        terms="From 3inchtime/douban_sentiment_analysis (MIT). The texts belong to their writers.",
        downloads=list_github_downloads(
            "3inchtime/douban_sentiment_analysis",
            "f4bce28439a74fb00ab9e507fe2b3e2889409d86",
            "data",
            {
                "review.csv": "4d51f1fb55e7cfc83bc1b543041c70e5ca69f0400a0dc0a5cf8be66758d9888f",
            },
        ),
        prepare_splits=conversion.prepare_douban,
    ),
    Dataset(
        name="questions",
        summary="about 20,000 questions from Baidu Zhidao, all assumed to be neutral: to combine with other data",
        terms="LCQMC, from a copy in HarderThenHarder/transformers_tasks, which states no licence. "
        "Check with its authors before any use but research.",
        downloads=list_github_downloads(
            "HarderThenHarder/transformers_tasks",
            "5464a2c16b73d1c8382f40fe48682830a87dfe65",
            "text_matching/unsupervised/simcse/data/LCQMC",
            {
                "dev.tsv": "d3cd41ed89b8f6196a76ebff2aa03d5ecf42edcd12942aa865d34f7e570af7c2",
                "test.tsv": "726c585c058dae870c77a825aeeff5ee47644dd1e0137c8d379a062541ec4518",
            },
        ),
        prepare_splits=conversion.prepare_questions,
    ),
    Dataset(
        name="absa4",
        summary="about 6,000 positive or negative clauses on cameras, cars, notebooks and phones, with their targets",
        terms="From yangheng95/ABSADatasets, which states no licence and allows only research use.",
        downloads=tuple(
            download
            for directory, checksums in _ABSA_CHECKSUMS.items()
            for download in list_github_downloads(
                "yangheng95/ABSADatasets",
                "676bcd3d88a901853c74acf364c9ad5c431b0e23",
                f"datasets/apc_datasets/102.Chinese/{directory}",
                checksums,
            )
        ),
        prepare_splits=conversion.prepare_absa,
    ),
]
_GENERAL_COMPONENTS = tuple(dataset for dataset in _SOURCE_DATASETS if dataset.name in SOURCE_SAMPLES)


def _prepare_general(directory: Path) -> dict[str, Path]:
    paths_by_source = {
        dataset.name: {split: [path] for split, path in dataset.fetch_splits().items()}
        for dataset in _GENERAL_COMPONENTS
    }
    return write_general_splits(paths_by_source, directory)


DATASETS = [
    Dataset(
        name=GENERAL_RECIPE,
        summary="posts, reviews and questions as positive, negative or neutral: start here if you have no labels",
        terms=f"Model-written rows, and samples of {', '.join(SOURCE_SAMPLES)}, whose terms apply. "
        "Several allow only research use.",
        downloads=(),
        components=_GENERAL_COMPONENTS,
        prepare_splits=_prepare_general,
    ),
    *_SOURCE_DATASETS,
]
