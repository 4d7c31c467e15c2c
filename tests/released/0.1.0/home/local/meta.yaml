{
  "alias": "local",
  "name": "MLC local repository",
  "uid": "4834196c23e2d05a"
}