{
  "alias": "local",
  "name": "MLC local repository",
  "uid": "bbd8101539b7d764"
}