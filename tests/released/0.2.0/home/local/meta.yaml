{
  "alias": "local",
  "name": "MLC local repository",
  "uid": "297badca9970eb4b"
}