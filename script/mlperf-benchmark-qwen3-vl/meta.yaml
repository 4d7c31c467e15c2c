alias: mlperf-benchmark-qwen3-vl
uid: "a2189ee7040fcaf0"
automation_alias: script
automation_uid: 5b4e0237da074764
name: The MLPerf benchmark Qwen3-VL, which sorts Shopify's products by their pictures and texts
tags: [mlperf-benchmark, mlperf-benchmark-qwen3-vl]
sealed: true
offers:
  qwen3-vl-235b-a22b:
    aliases: [qwen3-vl]
    description: Product categories from pictures and text
    yields_to_repo: true
facts:
  ability: generate
  features: [chat, pictures, sampling]
  default_backend: transformers-serve  # the one server that pip installs on any machine
  response: text
  scorer: score.py
  companion: get,qwen3-vl-prompt
  requirements: {sets: [datasets], pip: [pillow, pydantic]}
  scoring_requirements: {sets: [datasets], pip: [pydantic]}
  data_requirements:
    .parquet: {sets: [datasets]}
    trial-products.json: {sets: [datasets], pip: [pillow]}
  gpu_precision: bfloat16
  context_length: 32_768
  cache_values_per_token: 96_256  # 2 x 94 layers x 512
  parameters: 236_000_000_000
  checkpoints:
    - origin:
        source: Qwen/Qwen3-VL-235B-A22B-Instruct
        revision: 710c13861be6c466e66de3f484069440b8f31389
        size: 472_000_000_000
      weights:  # of MLCommons' copy
        model-00001-of-00096.safetensors: "78aff0f815fc87b66c7004cc56beb8bc"
        model-00002-of-00096.safetensors: "338ad77fa1e59b55cb49ac5c2323a133"
        model-00003-of-00096.safetensors: "74f5503dd23912e01f5deae31b711230"
        model-00004-of-00096.safetensors: "faa48eb2fd031b73dc7d1b5871e4c3f0"
        model-00005-of-00096.safetensors: "372bc48f3ce8e8b4ebb26aeebdc0efc5"
        model-00006-of-00096.safetensors: "68acdb3c4fcd1b78b1c8c0dd1f7b1899"
        model-00007-of-00096.safetensors: "00de9e1aa3dfe63abf7099168f4d3663"
        model-00008-of-00096.safetensors: "e7551effccbe300ac79c1ac9e7f555d2"
        model-00009-of-00096.safetensors: "f7bec8b6fbf3e496730627289d780b35"
        model-00010-of-00096.safetensors: "3393d505cb42bace21a9cb090cdb4c70"
        model-00011-of-00096.safetensors: "9a4580594166a7d48b834a0f10d7eba8"
        model-00012-of-00096.safetensors: "7363805ba468f03e7a54e9021135a53f"
        model-00013-of-00096.safetensors: "d1f77ff369ce4ce47ec4e5762b6d2a0f"
        model-00014-of-00096.safetensors: "54276aa8c8e5a061fc5a3fb4622141cb"
        model-00015-of-00096.safetensors: "3a3abda59a85a4302bdec92da30ec045"
        model-00016-of-00096.safetensors: "e8e3681db523edafe98b86cd0afe6aaa"
        model-00017-of-00096.safetensors: "b82ae14bc35804cb25758bcf16e22ddc"
        model-00018-of-00096.safetensors: "195f9f2d3392081a8dd6285eca0a21c0"
        model-00019-of-00096.safetensors: "dae00b7cfda90423ddad3048bee9448c"
        model-00020-of-00096.safetensors: "26b812e2899fc18da7b7bb0819dbe0a1"
        model-00021-of-00096.safetensors: "63524a9a27ca4a611d1d71c59a131a0b"
        model-00022-of-00096.safetensors: "016f4718bbecf8ff8f5c38c6e206ce6c"
        model-00023-of-00096.safetensors: "5d26dbc8a00ca10556f1f8eb776a5f0d"
        model-00024-of-00096.safetensors: "3085947784c925df3ca6070e91c30b5c"
        model-00025-of-00096.safetensors: "81de84a4886485aa2bb21552c22839d7"
        model-00026-of-00096.safetensors: "0957c66c581dee7110c0852a250e64f7"
        model-00027-of-00096.safetensors: "35765ee6ae6d7422d80b98d41d76dd94"
        model-00028-of-00096.safetensors: "9014ae8e8ea5e7e09f4c05e5da4f64f3"
        model-00029-of-00096.safetensors: "505097db4c62bc207d81f744da63932b"
        model-00030-of-00096.safetensors: "0fad369344e88833af315db41f2da70d"
        model-00031-of-00096.safetensors: "447858997ddc32f05c00c572765aac36"
        model-00032-of-00096.safetensors: "8cc7e1a2a9505737e9d6c0f0230b32f0"
        model-00033-of-00096.safetensors: "1e5a3e5826f095507700851e928dca52"
        model-00034-of-00096.safetensors: "d01a6ec03a78f5fe933059916b4bdb9a"
        model-00035-of-00096.safetensors: "ad302698a521a23aa160a37ee544280a"
        model-00036-of-00096.safetensors: "971581ed6daee026c3a67f5b84377ea1"
        model-00037-of-00096.safetensors: "44cef1830d1d217de349966daff7fb39"
        model-00038-of-00096.safetensors: "d12e51eaa787de8f0efda9270ebebdb5"
        model-00039-of-00096.safetensors: "2543377e5ae09b2f92b5e38f0b6c0222"
        model-00040-of-00096.safetensors: "ac769fc318ff59b87c3036c24f234a37"
        model-00041-of-00096.safetensors: "a1da07f8c70940f0b2f044c104032e31"
        model-00042-of-00096.safetensors: "bd975ecd2d864812d971e6cf670d5291"
        model-00043-of-00096.safetensors: "4042a49367c4d2f9a6e6f5d55cb256c8"
        model-00044-of-00096.safetensors: "362921bc51f58a5a7a8a3507a0d748af"
        model-00045-of-00096.safetensors: "000a80204067a96fc96ec1685027edf4"
        model-00046-of-00096.safetensors: "9a04bfedf0a45583d13c721e143ae61d"
        model-00047-of-00096.safetensors: "6ee6094ee294993a07779eea91fda4b7"
        model-00048-of-00096.safetensors: "e8e469d9e6f4df9754e92bf465a483f9"
        model-00049-of-00096.safetensors: "01ccfaf0f56712177fc78bf3de09e637"
        model-00050-of-00096.safetensors: "7814cfc59be75862a982f75a9d3ca3e8"
        model-00051-of-00096.safetensors: "60884b43fb4394479ad5f269c9585ff0"
        model-00052-of-00096.safetensors: "8aad6e149909c607c036707af0341235"
        model-00053-of-00096.safetensors: "705862bd6aea2cea24a60a10f76770a6"
        model-00054-of-00096.safetensors: "8912486f7e74caa5be4f91dfd4b16408"
        model-00055-of-00096.safetensors: "16617a3e71a01fa16c8ab6edff90f4f7"
        model-00056-of-00096.safetensors: "d0a382b8e1a44bc6be3a845fb2304f2d"
        model-00057-of-00096.safetensors: "d6a4444472652fa355eef27fef69ea08"
        model-00058-of-00096.safetensors: "8174189191efe72d9d612641b4b73409"
        model-00059-of-00096.safetensors: "db23b05939a4648983e2119401c12a9c"
        model-00060-of-00096.safetensors: "3296de5a0039083b071a620951d4538d"
        model-00061-of-00096.safetensors: "c13ade17675e14f11ccb96a3bb95e8c3"
        model-00062-of-00096.safetensors: "c507daf8cb9058ecfddb0baba5a8942d"
        model-00063-of-00096.safetensors: "19ff1367ff37a3a7775489e360c5e029"
        model-00064-of-00096.safetensors: "3c289ce249bb86d9da1a1a4db59a356e"
        model-00065-of-00096.safetensors: "360a7a142750cae4272021b2eb8fdda6"
        model-00066-of-00096.safetensors: "e93e0b8b03a51484ffe8ba86599d83ca"
        model-00067-of-00096.safetensors: "1cfafa76c2454e08785d93e58dd4fed0"
        model-00068-of-00096.safetensors: "69bc80ee2a52fcdf44a63b46b8e88e11"
        model-00069-of-00096.safetensors: "930c60358c59561c180d65c9cf41ddc2"
        model-00070-of-00096.safetensors: "6626c63ea9af82fee3ea37cbf071f650"
        model-00071-of-00096.safetensors: "c03e5a4950785272452c495ca774d34d"
        model-00072-of-00096.safetensors: "bbc0f1b86751476888224ab133548e4c"
        model-00073-of-00096.safetensors: "83a5c068647db306b1505ffea99f2c45"
        model-00074-of-00096.safetensors: "232d1d7fe99a236990c31d50fe947957"
        model-00075-of-00096.safetensors: "c848e30fbe0df16901ff31596bb9a4a2"
        model-00076-of-00096.safetensors: "4cd68428c1f16b12b765f1d69bdee551"
        model-00077-of-00096.safetensors: "fa02f8fd259363dedcace87120468bb1"
        model-00078-of-00096.safetensors: "313b8fd18ca07825d35f950557d9890d"
        model-00079-of-00096.safetensors: "01eb18c453a6a362a96b7187eb2c3a9a"
        model-00080-of-00096.safetensors: "a8bea1bb19c21b89d306945d067fb10b"
        model-00081-of-00096.safetensors: "602b947b49bbe6863017e82be178f48f"
        model-00082-of-00096.safetensors: "e9964e79825b9d5998582dd181358ded"
        model-00083-of-00096.safetensors: "0d8d7f4ff74a9c6e03ce398d98d9be47"
        model-00084-of-00096.safetensors: "3935964ab114498e94ac33f8cdcfed68"
        model-00085-of-00096.safetensors: "df968f097beabefec03a6d71f51933e9"
        model-00086-of-00096.safetensors: "702d18cb51456f1d9dbca0b21613f121"
        model-00087-of-00096.safetensors: "bab5a14e1f016bd62766314b71ce04c2"
        model-00088-of-00096.safetensors: "00f8598aebdaf7e265b5b9d30c15e865"
        model-00089-of-00096.safetensors: "756a228035d34980eff698e0f52897cd"
        model-00090-of-00096.safetensors: "fef7f595a96e354c503d8efc1a5dccb1"
        model-00091-of-00096.safetensors: "5dfa95ebf309d9497c861583b3135884"
        model-00092-of-00096.safetensors: "a9da3fe8a1b710076548ca7ff15ac021"
        model-00093-of-00096.safetensors: "d8626a97bdb2e30c7aa0b1638cb3660c"
        model-00094-of-00096.safetensors: "44b2188da0157186befed6e88e2fe84e"
        model-00095-of-00096.safetensors: "677bbb0c2fc949b994d5b7d410f584b0"
        model-00096-of-00096.safetensors: "b5bf2877a96a4baa5918f32cfe47873f"
  dataset:
    name: Shopify product catalogue
    records: 48_289
    origin:
      uri: https://inference.mlcommons-storage.org/metadata/VLM-data.uri
      size: 9_500_000_000
    checksums:
      shopify_product_catalog/data/test-00000-of-00005.parquet: "59896a977e605f624a871d75e3b0a2f2"
      shopify_product_catalog/data/test-00001-of-00005.parquet: "c5494eddf3731cafef9f1ba5f1de0af4"
      shopify_product_catalog/data/test-00002-of-00005.parquet: "b96421e57c1ecd4401a0dce52cbdf4a0"
      shopify_product_catalog/data/test-00003-of-00005.parquet: "d98b9ed4669463112d1323083a6f66b1"
      shopify_product_catalog/data/test-00004-of-00005.parquet: "a7b1e0f5590d190fd6e558c33e888786"
      shopify_product_catalog/data/train-00000-of-00015.parquet: "2ea4d3847dc1e0a1f14b0d204a802920"
      shopify_product_catalog/data/train-00001-of-00015.parquet: "288410d1ddcd6b37960b00120c11c8db"
      shopify_product_catalog/data/train-00002-of-00015.parquet: "267756b5b8a4891f2dc2b9240e682566"
      shopify_product_catalog/data/train-00003-of-00015.parquet: "815ac35a460589668f79839d593f857e"
      shopify_product_catalog/data/train-00004-of-00015.parquet: "c723f07a1f35833c57b9727ded6874f3"
      shopify_product_catalog/data/train-00005-of-00015.parquet: "ec01299cc5f0420cc34a7234f1aa1947"
      shopify_product_catalog/data/train-00006-of-00015.parquet: "9881a9755ea08676dd00ebcbdee5ea0f"
      shopify_product_catalog/data/train-00007-of-00015.parquet: "84611729f90318db6a31e7066cdc8961"
      shopify_product_catalog/data/train-00008-of-00015.parquet: "f1d45403fcf138d620aae57dd7b300be"
      shopify_product_catalog/data/train-00009-of-00015.parquet: "a4840aafd8e56bb42e05102f23846cca"
      shopify_product_catalog/data/train-00010-of-00015.parquet: "2a60a0eeb706f7a38dcf62f680fed8c4"
      shopify_product_catalog/data/train-00011-of-00015.parquet: "f9b991822417d9eec86de3b16d16b717"
      shopify_product_catalog/data/train-00012-of-00015.parquet: "52595e10305dadcd730b6394f5f191a2"
      shopify_product_catalog/data/train-00013-of-00015.parquet: "5fe8b81a8c28932b5665f3dbae2b05ac"
      shopify_product_catalog/data/train-00014-of-00015.parquet: "be207390db413b5a3eb294f167dd2575"
  scenario_datasets:
    Interactive:
      name: Shopify product catalogue 8k
      records: 8_000
      origin:
        uri: https://inference.mlcommons-storage.org/metadata/Shopify-product-catalogue-8k.uri
        size: 1_600_000_000
      checksums:  # MLCommons lists none for the first two parts
        data/train-00002-of-00004.parquet: "1d689ad80ddc054366a256c57de4e2d3"
        data/train-00003-of-00004.parquet: "eb27b7edf0fc7206594746ef4a5cebf2"
  trial:
    model:
      source: HuggingFaceTB/SmolVLM-256M-Instruct
      revision: d039ab0d4b9311b617e8ffec1d06c8464364aeb3
      size: 518_000_000
      parameters: 256_000_000
    dataset: trial-products.json
    description: model-written products with drawn pictures
    note: A score near zero is expected, because the stand-in seldom answers in the JSON that is asked for.
