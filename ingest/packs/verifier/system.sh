# Runs a command as an ordinary user with sudo, on a copy-on-write view of this system that lives in memory.
# Usage, inside fresh namespaces: system.sh SCRATCH USER PROJECT COMMAND...
set -eu
scratch=$1 user=$2 project=$3
shift 3
user_path=$PATH
PATH=/usr/sbin:/usr/bin:/sbin:/bin
layers=$scratch/layers
root=$layers/root

mkdir "$layers"
mount -t tmpfs tmpfs "$layers"
mkdir "$layers/upper" "$layers/work" "$root"
mount -t overlay overlay -o "lowerdir=/,upperdir=$layers/upper,workdir=$layers/work,redirect_dir=on" "$root"
for folder in dev home run tmp etc/apt/apt.conf.d etc/apt/sources.list.d var/lib/apt/lists; do
    if [ -d "$root/$folder" ]; then mount -t tmpfs -o mode=755 tmpfs "$root/$folder"; fi
done
chmod 1777 "$root/tmp"
mount -t proc proc "$root/proc"
for device in null zero full random urandom tty; do
    touch "$root/dev/$device"
    mount --bind "/dev/$device" "$root/dev/$device"
done
mkdir -m 1777 "$root/dev/shm" "$root/dev/pts" "$root/run/lock"
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
ln -s pts/ptmx "$root/dev/ptmx"
ln -s /proc/self/fd "$root/dev/fd"
ln -s fd/0 "$root/dev/stdin"
ln -s fd/1 "$root/dev/stdout"
ln -s fd/2 "$root/dev/stderr"
mkdir -p "$root$scratch/steps"
mount --bind "$scratch/steps" "$root$scratch/steps"

rm -f "$root/etc/hosts" "$root/etc/resolv.conf" "$root/etc/nsswitch.conf" "$root/etc/apt/sources.list" \
    "$root/etc/gitconfig" "$root/etc/pip.conf" "$root/etc/npmrc"
echo "127.0.0.1 localhost $(hostname)" >"$root/etc/hosts"
printf '%s: files\n' passwd group shadow hosts >"$root/etc/nsswitch.conf"
echo "$user ALL=(ALL) NOPASSWD: ALL" >"$root/etc/sudoers.d/starter"
sed -i "/^$user:/d; /^[^:]*:[^:]*:1000:/d" "$root/etc/passwd" "$root/etc/group"
echo "$user:x:1000:1000::/home/$user:/bin/bash" >>"$root/etc/passwd"
echo "$user:x:1000:" >>"$root/etc/group"
echo "$user:*:20000::::::" >>"$root/etc/shadow"
cp -a "$scratch/home/$user" "$root/home/"
chown -R 1000:1000 "$root/home/$user" "$scratch/steps"

# Unlike chroot, this leaves no way back to the real root.
cd "$root"
pivot_root . mnt
umount -l /mnt
cd "/home/$user/$project"
exec setpriv --reuid 1000 --regid 1000 --clear-groups env "PATH=$user_path" "$@"
