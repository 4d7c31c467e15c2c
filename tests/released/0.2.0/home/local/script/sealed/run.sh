echo "squaring $N"
echo "$N" > number
printf "%s\n" "DIR=$PWD" "SQUARE=$((N * N))" > tmp-run-env.out
