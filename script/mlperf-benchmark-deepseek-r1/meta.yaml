alias: mlperf-benchmark-deepseek-r1
uid: "58573ee9c393e799"
automation_alias: script
automation_uid: 5b4e0237da074764
name: The MLPerf benchmark DeepSeek-R1, which reasons about mathematics, science and programs
tags: [mlperf-benchmark, mlperf-benchmark-deepseek-r1]
sealed: true
offers:
  deepseek-r1: {description: "Reasoning about mathematics, science and programs", yields_to_repo: true}
inputs:
  trust_pickle: {type: bool, description: "Load a `--dataset` pickle that matches no official checksum; loading it runs any code in it"}
  run_code: {type: bool, description: "Also grade the programming rows, by running the model's programs in containers with no network"}
  code_image: {description: "The container image that `--run_code` uses; by default one with Python 3.11 and NumPy is built"}
  code_timeout: {type: float, min: 0.1, description: "The time limit for each test of a program, in seconds (default 60)"}
  code_tests: {type: path, description: "LiveCodeBench's test*.jsonl, or their folder; by default they are downloaded"}
facts:
  ability: generate
  features: [ids-in]
  requirements: {sets: [text], pip: [sympy==1.14.0, pylatexenc==2.11]}
  data_requirements:
    .pkl: &pandas {sets: [datasets], pip: [pandas==2.3.3]}
    .pkl.gz: *pandas
    .pickle: *pandas
    .parquet: *pandas
  scoring:
    flags: [trust_pickle, run_code, code_image, code_timeout, code_tests]
    whole_with: run_code
    data: {script: "get,livecodebench-tests,_release_v1", export: MLC_CODE_TESTS}
    data_flag: code_tests
  input_data_types: int32
  gpu_precision: bfloat16
  batch_sizes: {cpu: 16, default: 4}
  context_length: 23_140
  cache_values_per_token: 35_136  # 61 layers x (512 compressed + 64 for positions)
  parameters: 671_000_000_000
  dataset:
    name: AIME, MATH-500, GPQA, MMLU-Pro and LiveCodeBench sample
    records: 4_388
    origin:
      uri: https://inference.mlcommons-storage.org/metadata/deepseek-r1-datasets-fp8-eval.uri
      size: 163_000_000
    checksums: {mlperf_deepseek_r1_dataset_4388_fp8_eval.pkl: 994a30e4787831b8c8f6e44da7de67fe}
  trial:
    model:
      source: HuggingFaceTB/SmolLM2-135M-Instruct
      revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
      size: 272_000_000
      parameters: 135_000_000
    dataset: trial.jsonl
    description: model-written problems
    samples: 10
    note: The stand-in model is too small to reason, so scores near zero are expected.
  checkpoints:
    - origin:
        source: deepseek-ai/DeepSeek-R1
        revision: 56d4cbbb4d29f4355bab4b9a39ccb717a14ad5ad
        size: 689_000_000_000
      weights:
        model-00001-of-000163.safetensors: 694a092b87b7547fc1db086e1ad89518
        model-00002-of-000163.safetensors: 8c76de5de2e4f82cc08b2dcdff4d875c
        model-00003-of-000163.safetensors: c2ca155f3bc1234da18c6c5cc99def4c
        model-00004-of-000163.safetensors: 69eef3ecb98ed31050a595dd082276bc
        model-00005-of-000163.safetensors: d22bcc73de1ba417f1d134fefa8b002f
        model-00006-of-000163.safetensors: d9d9f7e3fd81b7a195dcf8f78d0a25ab
        model-00007-of-000163.safetensors: 07b4e1e6173841df695a7a8268c56a45
        model-00008-of-000163.safetensors: 325779ec788c110d862ef716a8775e47
        model-00009-of-000163.safetensors: 7b01d7f4fd167bb62a809324080713d2
        model-00010-of-000163.safetensors: a64fea402be52c117a305b66729d01f2
        model-00011-of-000163.safetensors: c01f31dc1f8d480333b36c9e30b09174
        model-00012-of-000163.safetensors: d4c1872f9222d4be0c34ef8b24e6204a
        model-00013-of-000163.safetensors: 479fa23c0b9bab21c84397f1588752ed
        model-00014-of-000163.safetensors: d3950d421f2a078304539c30462073d2
        model-00015-of-000163.safetensors: f43f706fb2587af087c0e431ad5d6909
        model-00016-of-000163.safetensors: 08c0e94f601b8b7329e4797e1f893f00
        model-00017-of-000163.safetensors: 9e03d41416761a769215d82094f9f867
        model-00018-of-000163.safetensors: 987815762d14d98bd435cd5db642bd04
        model-00019-of-000163.safetensors: cc9cfc04de5a53ab4d5052f76c9d13d5
        model-00020-of-000163.safetensors: 53b801be43227954370cb2e5c275897c
        model-00021-of-000163.safetensors: 40608da2eb5a1bb5ef82683ab3f1c53c
        model-00022-of-000163.safetensors: 2db420236bc0472ddf0419a097ae9043
        model-00023-of-000163.safetensors: 5cb5aefacb28b5244001d29bd4997102
        model-00024-of-000163.safetensors: 56ef0388e4999910e6304f856a5c3349
        model-00025-of-000163.safetensors: 4fc55dd7451da61f17babd98779fc2f1
        model-00026-of-000163.safetensors: 7bc61afd91e4e3ce62ddd5c3348dc15c
        model-00027-of-000163.safetensors: 63a909dc3409624205f3766e989fdd30
        model-00028-of-000163.safetensors: 39a3b580642bd09d7b859b3204218094
        model-00029-of-000163.safetensors: 68e396060ea4c708e3a847238913ccf7
        model-00030-of-000163.safetensors: ad6c74142ea844810facdc519c8b717e
        model-00031-of-000163.safetensors: 76dbb4bef6e8df15e2826bf693c99103
        model-00032-of-000163.safetensors: 9951186f233d1c4d54483f7c0d1658d0
        model-00033-of-000163.safetensors: 4189042337efd4c2c5246ba09013739a
        model-00034-of-000163.safetensors: 658807f2b4cfb9f8eaf6986df596a5f6
        model-00035-of-000163.safetensors: 5760622b69b60c301b2469cf1fec39f6
        model-00036-of-000163.safetensors: a9fd72eff31ecb0cff967653c3166d8c
        model-00037-of-000163.safetensors: cfbc476609646764d43aae1c74080343
        model-00038-of-000163.safetensors: 1b252fe7a8b937bc127981e4153a9051
        model-00039-of-000163.safetensors: 86b3c4a6e19c9a6ac5a0d7d73de42975
        model-00040-of-000163.safetensors: e68ab3fc8f96f116d4cecfeb219f5760
        model-00041-of-000163.safetensors: ad8cefcf7b578b731535aaf0cc8d8115
        model-00042-of-000163.safetensors: ccc86b6d5cff10ae1e35b449e4770627
        model-00043-of-000163.safetensors: a8bb5fda480dffeff5b1fa6deb157f75
        model-00044-of-000163.safetensors: fb9bc5af04971d0f6537be3e972da585
        model-00045-of-000163.safetensors: d4e84477d89355f9c46dd845fa1d4b11
        model-00046-of-000163.safetensors: aa3e8fee7f722724417b5f69d9905467
        model-00047-of-000163.safetensors: 0555713c77b279ac36d5066b0ef2274e
        model-00048-of-000163.safetensors: 3dd3191361489384b43486c52851a429
        model-00049-of-000163.safetensors: dd50206dcc3615241e82a1b1baa8c64e
        model-00050-of-000163.safetensors: f9779cde8194becbd014879d3fa81eb0
        model-00051-of-000163.safetensors: cd53a76b3fdbea878f79b7cc95769442
        model-00052-of-000163.safetensors: 704f72631d5342a1fd5603a84353b411
        model-00053-of-000163.safetensors: 4fb923a870641b45e0bcf1d7cc2bf4e9
        model-00054-of-000163.safetensors: c44ac67578669f36083257e53ccf0fff
        model-00055-of-000163.safetensors: d2a19cb9ff635a675f07f2e347e1557a
        model-00056-of-000163.safetensors: 472e8ec4653d066c172d11dc643a07ac
        model-00057-of-000163.safetensors: cb901ed2ab95567c4c4acae86820a115
        model-00058-of-000163.safetensors: a34ae7984054f52b342efea9933db57c
        model-00059-of-000163.safetensors: bc19b6ebbae37f557e4b3bef52d31342
        model-00060-of-000163.safetensors: 4fbc7b68b52d1973f4fd0079dc731485
        model-00061-of-000163.safetensors: f885612b65d702175ed52b72d1012c85
        model-00062-of-000163.safetensors: bcac4fe1188b0bba3086196010a72e7f
        model-00063-of-000163.safetensors: ad09f378bd0240f7bb4bf821a684e083
        model-00064-of-000163.safetensors: 97bfabf30790fe8f9150c12d13209217
        model-00065-of-000163.safetensors: a9571afb3e55ef9d18035ac931a505d6
        model-00066-of-000163.safetensors: d1cc13d33c1195c1b24d892f4d465cef
        model-00067-of-000163.safetensors: 7d10f8ea4b69e96075fec336665a1428
        model-00068-of-000163.safetensors: 1c8a273363f8c73260b33c77ce4372f1
        model-00069-of-000163.safetensors: 397415d5699e6711e153e0d1c9aa2f35
        model-00070-of-000163.safetensors: 30b28b86c492727c53849066351b4452
        model-00071-of-000163.safetensors: 28ee7f640ded3d88f1f6ae4c11e3b8a9
        model-00072-of-000163.safetensors: 33b0ea97b05965cbab989261cef02a76
        model-00073-of-000163.safetensors: b794bcb6c1acd90dab321a5027f514c9
        model-00074-of-000163.safetensors: 3445daf50979d172c966d38ac65d5925
        model-00075-of-000163.safetensors: 4ceca7342f66ab65b7ef85a146ebfe3f
        model-00076-of-000163.safetensors: 4f4326c8801783b6e0d532faa2a18f37
        model-00077-of-000163.safetensors: 02d49f076eb152ce4f71f13deadf6fcb
        model-00078-of-000163.safetensors: 698d6309b8cb2d33f4740ae20d8347f1
        model-00079-of-000163.safetensors: 5a2e7bccdd34e7a96d17326d38ca0d36
        model-00080-of-000163.safetensors: a638e436dc3035d7610d932e2f80cdc8
        model-00081-of-000163.safetensors: 98d104b6f799a5d0de1e1df68691471b
        model-00082-of-000163.safetensors: 40dc60bbd30ef292420c5ab2cba5de13
        model-00083-of-000163.safetensors: 29d9b81f0f454ab75374364fa465dcce
        model-00084-of-000163.safetensors: 5549e9612eff3b49d32b89e1bde32294
        model-00085-of-000163.safetensors: 403b477eff39a105914b922f53609488
        model-00086-of-000163.safetensors: e6c7c91919684094dd2429e49ffdce74
        model-00087-of-000163.safetensors: 3024906f6fdc60bf75ed63ddba86fcf5
        model-00088-of-000163.safetensors: 4715979efbd76ece92dc3638ac7c4d86
        model-00089-of-000163.safetensors: b0b24daffb655f0c32d1229bbf8030ef
        model-00090-of-000163.safetensors: b3cc28a80154ae2a698a07a8b2c8a1ce
        model-00091-of-000163.safetensors: 797d86985699419f92351181bac0bdf8
        model-00092-of-000163.safetensors: 051766e8917db4daf72d0781c492885c
        model-00093-of-000163.safetensors: 48c82005acc1c3ef0dde970152c569d3
        model-00094-of-000163.safetensors: 035cabedb73ac627727a97dfa1618f1b
        model-00095-of-000163.safetensors: 86e48f480a6a60f1a4e8971f6efef6fa
        model-00096-of-000163.safetensors: 1938362ddc3c52824ede2529c97d4397
        model-00097-of-000163.safetensors: d71f5aeaa482383fde53502e69a8dee7
        model-00098-of-000163.safetensors: 36e31014cb9a47ece276cbd15ebd82c6
        model-00099-of-000163.safetensors: d8d97c3ef4d9b99a19aff1da2b0c8feb
        model-00100-of-000163.safetensors: ebc0f488e9f7aed416f194105b40fd98
        model-00101-of-000163.safetensors: 21b3661aaf4626ac8fda9c6737119b9b
        model-00102-of-000163.safetensors: 7ed1d1b891c8dc8933d90e00cfcf5f32
        model-00103-of-000163.safetensors: 8017fda69219ded6d891a0c3ab535289
        model-00104-of-000163.safetensors: 1fefbbcbc49d91d7dfbed7ba4c597548
        model-00105-of-000163.safetensors: 9d416917e499c32a0ead6c596c1bcfa0
        model-00106-of-000163.safetensors: 03b8357084ed48d293323a18ce672cdc
        model-00107-of-000163.safetensors: 2b9f989d2d0444eef7c8419c9271c612
        model-00108-of-000163.safetensors: 8a600728d9ae3bc9031c1a931d9bfad9
        model-00109-of-000163.safetensors: 35ad02b9ead7d611939152385d581c23
        model-00110-of-000163.safetensors: 5c84843c60e0eb7b7532e572e1957cd4
        model-00111-of-000163.safetensors: 7248cd924bab02372cd147852f1d69a8
        model-00112-of-000163.safetensors: 110b7f9808dcd81f24769bde8a95d6a9
        model-00113-of-000163.safetensors: ed02d92c2757ec38ba7effff132d3c16
        model-00114-of-000163.safetensors: d6ea785d82031cc87ef7ed45f216f9c0
        model-00115-of-000163.safetensors: a36b5cdab30a2c856ce457f8a7f50c96
        model-00116-of-000163.safetensors: 9040dc545770cb0018143e32fbbbe79e
        model-00117-of-000163.safetensors: c5a58327d14d7c91ce01967d15cd92a8
        model-00118-of-000163.safetensors: f1512306e6270ede72d3bb4de9ad6ced
        model-00119-of-000163.safetensors: df3a61964d5dc02f84fcb77fde522e46
        model-00120-of-000163.safetensors: 3bd73aa54a2f281773cb7a41e38caead
        model-00121-of-000163.safetensors: 51b6d1b293a6e3df8eae05798d54007d
        model-00122-of-000163.safetensors: 2c8b494432e9965a876e54ec4e4febe8
        model-00123-of-000163.safetensors: b6dfd7758ecda6e345d64ed8f7ca41c2
        model-00124-of-000163.safetensors: 7469561c42e30e7f301721e532ccc9f0
        model-00125-of-000163.safetensors: ee208ff50f2b8fc8aa1b4b18e133be9f
        model-00126-of-000163.safetensors: e0f89f306fd8781fbe6293df0e5292d4
        model-00127-of-000163.safetensors: 78232fa8b9d1cdee9b6f7899f93170b7
        model-00128-of-000163.safetensors: 8fae660ac85a4243fc23812d3058b0fb
        model-00129-of-000163.safetensors: 243f561a2cbfd974dc59b407212422c6
        model-00130-of-000163.safetensors: f3719c8ac81f6e27c6128401f73a07d4
        model-00131-of-000163.safetensors: c0704489163525d08edc89eb6bb5290f
        model-00132-of-000163.safetensors: a46977b199a7c4988d5e31a3956980d4
        model-00133-of-000163.safetensors: 9708d3c8e4749be55b0f1156dbd58a99
        model-00134-of-000163.safetensors: 17a7b85573769a276c96bcf0ab7a9529
        model-00135-of-000163.safetensors: 6fbceb875e42a9ca246f00577dfde6fd
        model-00136-of-000163.safetensors: 9a1edacc6e98d33c23067f0eb3fc451e
        model-00137-of-000163.safetensors: b8f4c12dad07691de6636fabdefddfd7
        model-00138-of-000163.safetensors: a9a39bdbb82509d9fc510f24c06445a5
        model-00139-of-000163.safetensors: ff6fed39a238abf275896596dbf21c5d
        model-00140-of-000163.safetensors: 28908d2dcc2920ae0f541653a25710e7
        model-00141-of-000163.safetensors: 3d7625db1ec8d46ba0fe9c2e39c1c9b2
        model-00142-of-000163.safetensors: 6c510be8b243d4781875f7425f927939
        model-00143-of-000163.safetensors: 1a648aa02cdb7396192c3590d599f5d1
        model-00144-of-000163.safetensors: 320c6b51b8a3d9cdc8c6478d83de32af
        model-00145-of-000163.safetensors: 41546608ce7928fc017eb08a099de69c
        model-00146-of-000163.safetensors: 323badeb6df640fd5fcb9938b1f9f494
        model-00147-of-000163.safetensors: 687ec0d32c65427c8cddc96d4c9796e3
        model-00148-of-000163.safetensors: 30ed1b8c5e8dfb3474b9652dd42f20e9
        model-00149-of-000163.safetensors: d4c2a79a557545d9ed897aa0a858c8f9
        model-00150-of-000163.safetensors: fae4b7e4fdf4bba8897f7ab33ced832d
        model-00151-of-000163.safetensors: 132586c7c53dcd5bc986b212b44515d6
        model-00152-of-000163.safetensors: 588c435603d0280fdffa974a7a2c1459
        model-00153-of-000163.safetensors: 7385455c1076bade5f089b905b82ce5f
        model-00154-of-000163.safetensors: 476b02890d5e1bb24d367f36b99ccf22
        model-00155-of-000163.safetensors: 5691bad7123f22a1d85cb4e6a744aee7
        model-00156-of-000163.safetensors: a37f744809b686c6a2221db650c1c39a
        model-00157-of-000163.safetensors: f1f1ee2f5ef7e7bd839f5c3ea10594b1
        model-00158-of-000163.safetensors: bd4e8ce1a7933118382c97dd37e4e937
        model-00159-of-000163.safetensors: afeb3c8ca45fc9cc6eadf538f826a4f7
        model-00160-of-000163.safetensors: 050c40520436408935d961e8d3e94282
        model-00161-of-000163.safetensors: aebccd894cac687af2c4f569bec57a04
        model-00162-of-000163.safetensors: bbaa945f792a4e5077ef3e73d3bc8c6f
        model-00163-of-000163.safetensors: 7d794162e83939f818eb5b1dfaafe096
