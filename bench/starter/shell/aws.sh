# For entries with `service: moto`: removes what earlier entries stored, and signs in.
use_aws() {
    curl -fsS -X POST "$AWS_ENDPOINT_URL/moto-api/reset" >/dev/null
    export AWS_ACCESS_KEY_ID=testing AWS_SECRET_ACCESS_KEY=testing AWS_DEFAULT_REGION=us-east-1 CHECKPOINT_DISABLE=1
}

# aws_id FIELD ARGUMENT...: runs the AWS CLI and prints one field of its answer.
aws_id() { aws "${@:2}" --query "$1" --output text; }

# A role named billing that Lambda may assume, as $ROLE, and a function's code in widget.zip.
lambda_role_and_code() {
    ROLE=$(aws_id Role.Arn iam create-role --role-name billing --assume-role-policy-document \
        '{"Statement": [{"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}]}')
    echo 'def handler(event, context): pass' >widget.py && python3 -m zipfile -c widget.zip widget.py
}

# The table orders, whose key is the string id.
orders_table() {
    aws dynamodb create-table --table-name orders --billing-mode PAY_PER_REQUEST \
        --key-schema AttributeName=id,KeyType=HASH --attribute-definitions AttributeName=id,AttributeType=S
}

# Initialises the folder with the real AWS provider, which is taken from PATH.
init_aws_provider() {
    offline_terraform
    mirror_provider hashicorp/aws
    ln -sf "$(command -v terraform-provider-aws)" "$TF_MIRROR"/registry.terraform.io/hashicorp/aws/1.0.0/*/terraform-provider-*
    echo 'provider "aws" { s3_use_path_style = true }' >provider.tf
    terraform init
}
