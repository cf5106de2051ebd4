apiVersion: 1
providers:
  - name: evalstream
    folder: evalstream
    folderUid: evalstream
    type: file
    options:
      path: /etc/grafana/dashboards
