# Watched trees and ignored orphans: see /usr/share/proctree_exporter/config.example.yml.
# After a change, run `systemctl reload proctree_exporter`.
