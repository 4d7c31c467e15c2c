{
  "alias": "local",
  "name": "MLC local repository",
  "uid": "55d96f5b1c2943cd"
}