# For entries with `system: true`.

# Makes site.conf in this folder nginx's only site.
install_site() {
    sudo rm -f /etc/nginx/sites-enabled/*
    sudo cp site.conf /etc/nginx/conf.d/billing.conf
    sudo sed -i 's/^worker_processes .*/worker_processes 1;/' /etc/nginx/nginx.conf
    sudo install -m 644 /dev/null /var/log/nginx/error.log
}

start_site() { install_site && sudo nginx && wait_for_port 80; }

restart_site() { sudo nginx -s stop && wait_until test ! -e /run/nginx.pid && start_site; }
